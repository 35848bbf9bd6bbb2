-- The facts that are left out of a part of a recording, since another recording has them too: those
-- of an event or a kind of row that both have, and of a cgroup that ran in the other.
CREATE TEMP TABLE duplicates AS
WITH used_segments AS (
    SELECT * FROM _segment WHERE recording_id IN (SELECT used_id FROM overlaps)
),

covered AS MATERIALIZED (
    SELECT c.recording_id, c.owner_key, iif(r.per_process, c.pid, NULL) AS pid
    FROM used_segments AS g
    CROSS JOIN recordings AS r ON g.recording_id = r.recording_id
    CROSS JOIN _context AS c ON c.context_id BETWEEN g.first_context_id AND g.last_context_id
    UNION
    SELECT n.recording_id, n.owner_key, iif(r.per_process, -1, NULL)
    FROM used_segments AS g
    CROSS JOIN recordings AS r ON g.recording_id = r.recording_id
    CROSS JOIN _count_value AS n ON g.segment_id = n.segment_id
    UNION
    SELECT w.recording_id, w.owner_key, iif(r.per_process, -1, NULL)
    FROM used_segments AS g
    CROSS JOIN recordings AS r ON g.recording_id = r.recording_id
    CROSS JOIN _wait_value AS w ON g.segment_id = w.segment_id
),

in_both AS (
    SELECT o.*, 'sample' AS kind, e.event_key AS measure_key
    FROM overlaps AS o
    CROSS JOIN events AS e ON o.recording_id = e.recording_id
    CROSS JOIN events AS u ON o.used_id = u.recording_id AND e.name = u.name
    UNION ALL
    SELECT o.*, 'count', e.counter_key
    FROM overlaps AS o
    CROSS JOIN selected_counters AS e ON o.recording_id = e.recording_id
    CROSS JOIN selected_counters AS u ON o.used_id = u.recording_id AND e.usual_name = u.usual_name
    UNION ALL
    SELECT DISTINCT o.*, i.kind, NULL
    FROM overlaps AS o
    CROSS JOIN _segment AS g ON o.used_id = g.recording_id
    CROSS JOIN _interval AS i ON g.segment_id = i.segment_id AND i.kind != 'count'
)

SELECT
    p.rowid AS part_id,
    b.kind,         -- sample, or that of _interval.
    c.owner_key,
    b.measure_key,  -- The event_key or the counter_key.
    c.pid,          -- If not NULL, the other recording has the samples of this process only.
    b.recording_id,
    b.used_id
FROM in_both AS b
CROSS JOIN recording_parts AS p ON b.recording_id = p.recording_id
CROSS JOIN covered AS c ON b.used_id = c.recording_id
WHERE p.from_ns >= b.from_ns - p.offset_ns AND p.to_ns <= b.to_ns - p.offset_ns;

CREATE INDEX _duplicates_by_part ON duplicates (part_id, kind, owner_key, measure_key);
