-- The buckets of time_axis, from 0. The first and the last are open-ended.
CREATE TEMP TABLE time_buckets AS
WITH RECURSIVE steps (bucket) AS (
    SELECT 0
    UNION ALL
    SELECT bucket + 1 FROM steps WHERE bucket + 1 < (SELECT nr_buckets FROM time_axis)
)

SELECT
    s.bucket,
    iif(s.bucket = 0, -(1 << 62), a.start_ns + s.bucket * a.bucket_ns) AS from_ns,
    iif(s.bucket + 1 = a.nr_buckets, 1 << 62, a.start_ns + (s.bucket + 1) * a.bucket_ns) AS to_ns
FROM time_axis AS a CROSS JOIN steps AS s;
