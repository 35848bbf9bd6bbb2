-- The counts that the filters leave, of every counter, whatever --event says. An interval that the
-- time window cuts counts in proportion.
-- @streamed
SELECT
    e.recording_id,
    n.counter_key,
    e.event,
    e.unit,
    e.method,
    n.cgroup_key,
    n.is_idle,
    iif(n.is_idle, -2 * e.recording_id, coalesce(n.cgroup_key, 1 - 2 * e.recording_id))
    AS owner_key,
    n.enabled_ns,
    n.running_ns,
    max(n.start_ns, r.from_ns) AS start_ns,
    min(n.end_ns, r.to_ns) AS end_ns,
    CASE
        WHEN n.start_ns >= r.from_ns AND n.end_ns <= r.to_ns THEN n.value
        ELSE cast(
            1.0 * n.value * (min(n.end_ns, r.to_ns) - max(n.start_ns, r.from_ns))
            / (n.end_ns - n.start_ns) + 0.5 AS INTEGER
        )
    END AS value
FROM _count AS n
CROSS JOIN counters AS e ON n.counter_key = e.counter_key
CROSS JOIN selected_recordings AS r ON e.recording_id = r.recording_id
WHERE
    n.end_ns > r.from_ns AND n.start_ns < r.to_ns
    AND (
        coalesce(:cgroup, :cgroup_glob) IS NULL
        OR n.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
    )
