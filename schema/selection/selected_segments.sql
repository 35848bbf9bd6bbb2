-- The segments that hold selected data, once for each bucket and each part of their recording that
-- they reach into. A whole one is read through its sums. Of any other, the rows from from_ns to
-- to_ns are read. Every selection of samples, counts and waits starts here.
CREATE TEMP TABLE selected_segments AS
WITH reached AS (
    SELECT
        g.*,
        p.offset_ns,
        b.bucket,
        max(p.from_ns, b.from_ns - p.offset_ns) AS from_ns,
        min(p.to_ns, b.to_ns - p.offset_ns) AS to_ns,
        p.from_ns = p.window_from_ns AND b.bucket = 0 AS opens_window,
        iif(p.rowid IN (SELECT part_id FROM duplicates), p.rowid, NULL) AS part_id,
        -- Only then are samples without a time selected.
        coalesce(f.from_ns, f.to_ns, f.nr_buckets) IS NULL AND NOT p.is_overlapped AS takes_all
    FROM filters AS f
    CROSS JOIN recording_parts AS p
    CROSS JOIN _segment AS g ON p.recording_id = g.recording_id
    CROSS JOIN time_buckets AS b
)

SELECT
    segment_id, parent_id, recording_id, offset_ns, bucket, from_ns, to_ns, opens_window, takes_all,
    part_id,  -- NULL unless `duplicates` leaves some of its facts out.
    is_summed,
    is_summed AND part_id IS NULL
    AND (takes_all OR (NOT has_untimed AND start_ns >= from_ns AND end_ns <= to_ns)) AS is_whole,
    sleep_start_ns, first_sample_id, last_sample_id
FROM reached
WHERE
    takes_all OR (
        from_ns < to_ns AND end_ns >= from_ns AND (start_ns < to_ns OR sleep_start_ns < to_ns)
    );
