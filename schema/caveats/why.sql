-- What `report why` has no rows for, because it was not recorded.
WITH kinds AS MATERIALIZED (
    SELECT
        r.recording_id,
        EXISTS (
            SELECT 1 FROM events AS e
            WHERE e.recording_id = r.recording_id AND e.name = 'offcpu-time'
        ) AS has_sleeps,
        EXISTS (
            SELECT 1 FROM _segment AS g CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
            WHERE g.recording_id = r.recording_id AND i.kind = 'wait'
        ) OR glob('* --w[ah]*', c.command) AS has_waits,
        EXISTS (
            SELECT 1 FROM _segment AS g CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
            WHERE g.recording_id = r.recording_id AND i.kind IN ('resource', 'io')
        ) OR glob('* --resources*', c.command) OR glob('* --why*', c.command) AS has_resources
    FROM selected_recordings AS r CROSS JOIN recordings AS c ON r.recording_id = c.recording_id
),

lacking (what) AS (
    SELECT 'blocked time (--off-cpu)' FROM kinds WHERE NOT has_sleeps
    UNION
    SELECT 'waits for a CPU (--waits)' FROM kinds WHERE has_waits IS NOT 1
    UNION
    SELECT 'memory, I/O and OOM kills (--resources)' FROM kinds WHERE has_resources IS NOT 1
)

SELECT
    'not_recorded' AS name,
    'not recorded, so not shown: ' || group_concat(what, '; ') || '. cgrec --why records all of it'
    AS line
FROM lacking
HAVING count(*) > 0;
