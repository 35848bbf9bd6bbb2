-- How the main process of each selected cgroup last ended in the selected time.
CREATE TEMP TABLE last_exits AS
SELECT
    x.owner_key, max(x.time_ns + g.offset_ns) AS axis_ns, x.comm, x.exit_status, x.signal,
    x.oom_killed, x.segment_id
FROM selected_segments AS g CROSS JOIN _exit_value AS x ON g.segment_id = x.segment_id
WHERE
    x.time_ns >= g.from_ns AND x.time_ns < g.to_ns
    AND x.owner_key IN (SELECT owner_key FROM selected_owners)
GROUP BY x.owner_key;

CREATE UNIQUE INDEX _last_exits_by_owner ON last_exits (owner_key);
