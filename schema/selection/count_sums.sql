-- selected_counts summed by owner and counter. `value` is NULL if the counter never ran. BPF sees
-- every cgroup that runs but stores no zeros, so they are put back here.
WITH stored AS (
    SELECT
        recording_id,
        owner_key,
        counter_key,
        sum(value) AS value,
        sum(enabled_ns) AS enabled_ns,
        sum(running_ns) AS running_ns
    FROM selected_counts
    GROUP BY owner_key, counter_key
),

zeros AS (
    SELECT o.recording_id, o.owner_key, e.counter_key
    FROM (SELECT DISTINCT recording_id, owner_key FROM stored) AS o
    CROSS JOIN counters AS e ON o.recording_id = e.recording_id
    WHERE e.method = 'bpf' AND e.counter_key IN (SELECT counter_key FROM stored WHERE value >= 0)
    EXCEPT
    SELECT recording_id, owner_key, counter_key FROM stored
)

SELECT
    n.*,
    e.event,
    e.unit,
    e.method,
    CASE e.event
        WHEN 'task-clock' THEN 'cpu-clock'
        WHEN 'cs' THEN 'context-switches'
        WHEN 'faults' THEN 'page-faults'
        WHEN 'cpu-cycles' THEN 'cycles'
        ELSE e.event
    END AS usual_name
FROM (
    SELECT * FROM stored
    UNION ALL
    SELECT *, 0, NULL, NULL FROM zeros
) AS n
CROSS JOIN counters AS e ON n.counter_key = e.counter_key
