-- main_samples summed by owner and function. Only a time window makes it read the samples.
-- @streamed
SELECT
    iif(s.is_idle, -2 * e.recording_id, coalesce(s.cgroup_key, 1 - 2 * e.recording_id))
    AS owner_key,
    s.symbol_id,
    s.sample_count AS samples,
    s.period_sum
FROM _symbol_sum AS s CROSS JOIN events AS e ON s.event_key = e.event_key
WHERE
    coalesce(:from_ns, :to_ns) IS NULL
    AND s.event_key IN (SELECT event_key FROM main_events)
    AND (
        coalesce(:cgroup, :cgroup_glob) IS NULL
        OR s.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
    )
UNION ALL
SELECT s.owner_key, f.symbol_id, count(*), sum(s.period)
FROM main_samples AS s
LEFT JOIN _stack AS k ON s.stack_id = k.stack_id
LEFT JOIN _frame AS f ON k.frame_id = f.frame_id
WHERE coalesce(:from_ns, :to_ns) IS NOT NULL
GROUP BY s.owner_key, f.symbol_id
