-- main_samples summed by owner. Only a time window makes it read the samples.
SELECT
    iif(s.is_idle, -2 * e.recording_id, coalesce(s.cgroup_key, 1 - 2 * e.recording_id))
    AS owner_key,
    s.sample_count AS samples,
    s.period_sum
FROM _cgroup_sum AS s CROSS JOIN events AS e ON s.event_key = e.event_key
WHERE
    coalesce(:from_ns, :to_ns) IS NULL
    AND s.event_key IN (SELECT event_key FROM main_events)
    AND (
        coalesce(:cgroup, :cgroup_glob) IS NULL
        OR s.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
    )
UNION ALL
SELECT owner_key, count(*), sum(period)
FROM main_samples
WHERE coalesce(:from_ns, :to_ns) IS NOT NULL
GROUP BY owner_key
