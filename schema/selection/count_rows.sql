-- The counts that the filters leave, of every counter, whatever --event says.
CREATE TEMP VIEW count_rows AS
SELECT
    i.recording_id,
    n.counter_key,
    (SELECT e.event FROM counters AS e WHERE e.counter_key = n.counter_key) AS event,
    (SELECT e.unit FROM counters AS e WHERE e.counter_key = n.counter_key) AS unit,
    (SELECT e.method FROM counters AS e WHERE e.counter_key = n.counter_key) AS method,
    (
        SELECT g.cgroup_key
        FROM owners AS o CROSS JOIN cgroups AS g ON o.cgroup_uid = g.cgroup_uid
        WHERE o.owner_key = n.owner_key AND g.recording_id = i.recording_id
    ) AS cgroup_key,
    (SELECT o.is_idle FROM owners AS o WHERE o.owner_key = n.owner_key) AS is_idle,
    n.owner_key,
    n.enabled_ns,
    n.running_ns,
    i.start_ns,
    i.end_ns,
    iif(
        i.is_cut,
        cast(n.value * i.reached + 0.5 AS INTEGER) - cast(n.value * i.skipped + 0.5 AS INTEGER),
        n.value
    ) AS value,
    i.bucket,
    i.has_sums
FROM selected_intervals AS i
CROSS JOIN _count_value AS n ON i.segment_id = n.segment_id AND i.first_row = n.first_row
WHERE
    i.kind = 'count'
    AND n.owner_key IN (SELECT owner_key FROM selected_owners)
    AND (i.part_id IS NULL OR NOT EXISTS (
        SELECT 1 FROM duplicates AS d
        WHERE
            (d.part_id, d.kind, d.owner_key, d.measure_key)
            = (i.part_id, i.kind, n.owner_key, n.counter_key)
    ));
