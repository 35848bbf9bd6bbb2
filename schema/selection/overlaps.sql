-- Where two recordings of one boot cover the same time, and so may hold the same facts. One of them
-- is used: one of whole cgroups before one of given processes, then the longer, then the first.
CREATE TEMP TABLE overlaps AS
WITH ranked AS MATERIALIZED (
    SELECT
        s.recording_id, s.id_space, s.offset_ns, s.duration_ns, r.start_clock_ns,
        coalesce(r.per_process, 0) AS per_process,
        lead(s.offset_ns) OVER (PARTITION BY s.id_space ORDER BY s.offset_ns, s.recording_id)
        AS next_offset_ns
    FROM selected_recordings AS s CROSS JOIN recordings AS r ON s.recording_id = r.recording_id
    WHERE s.start_unix_ns IS NOT NULL
),

-- The files of a series may overlap by a few milliseconds, with no fact in both. And if the
-- wall clock was set back, only the other clock shows that they follow each other.
pairs AS (
    SELECT
        a.recording_id AS earlier_id,
        b.recording_id AS later_id,
        (a.per_process, b.duration_ns, a.recording_id)
        < (b.per_process, a.duration_ns, b.recording_id) AS uses_earlier,
        b.offset_ns AS from_ns,
        min(a.offset_ns + a.duration_ns, b.offset_ns + b.duration_ns) AS to_ns,
        min(a.duration_ns, b.duration_ns) AS shorter_ns
    FROM ranked AS a CROSS JOIN ranked AS b ON a.id_space = b.id_space
    WHERE
        a.next_offset_ns < a.offset_ns + a.duration_ns - min(50e6, a.duration_ns / 2)
        AND (a.offset_ns, a.recording_id) < (b.offset_ns, b.recording_id)
        AND a.start_clock_ns < b.start_clock_ns + b.duration_ns
        AND b.start_clock_ns < a.start_clock_ns + a.duration_ns - min(50e6, a.duration_ns / 2)
)

SELECT
    iif(uses_earlier, later_id, earlier_id) AS recording_id,
    iif(uses_earlier, earlier_id, later_id) AS used_id,
    from_ns,  -- On the axis.
    to_ns
FROM pairs
WHERE to_ns - from_ns > min(50e6, shorter_ns / 2);
