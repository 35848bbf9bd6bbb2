-- The time that a database covers, as struct top_extent has it. While cgrec counts, the end is that
-- of the last interval: samples come sooner, and a window that ended with them would lack counts.
WITH clock AS (
    SELECT count(*) = count(start_unix_ns) AS is_wall, min(start_unix_ns) AS first_ns FROM recordings
),

latest AS (
    SELECT r.*, iif(c.is_wall, r.start_unix_ns, coalesce(r.start_unix_ns - c.first_ns, 0)) AS zero_ns
    FROM clock AS c CROSS JOIN recordings AS r
    WHERE r.duration_ns > 0
    ORDER BY zero_ns + r.duration_ns DESC
    LIMIT 1
),

counted AS (
    SELECT max(i.end_ns) AS end_ns, max(i.end_ns - i.start_ns) AS interval_ns
    FROM latest AS r
    CROSS JOIN _segment AS g ON r.recording_id = g.recording_id
    CROSS JOIN _interval AS i ON g.segment_id = i.segment_id AND i.kind = 'count'
)

SELECT
    iif(c.is_wall, c.first_ns, 0) AS start_ns,
    r.zero_ns + coalesce(n.end_ns, r.duration_ns) AS end_ns,
    n.interval_ns,
    c.is_wall,
    r.hostname
FROM clock AS c CROSS JOIN counted AS n LEFT JOIN latest AS r;
