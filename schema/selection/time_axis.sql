-- In one row, the selected time on the axis, and how `nr_buckets` cuts it.
CREATE TEMP TABLE time_axis AS
SELECT *, max((end_ns - start_ns + nr_buckets - 1) / nr_buckets, 1) AS bucket_ns
FROM (
    SELECT
        min(offset_ns + first_ns) AS start_ns,
        max(offset_ns + min(duration_ns, to_ns)) AS end_ns,
        max(start_unix_ns - offset_ns) AS origin_unix_ns,
        (SELECT min(max(cast(coalesce(nr_buckets, 1) AS INTEGER), 1), 10000) FROM filters)
        AS nr_buckets
    FROM selected_recordings
);
