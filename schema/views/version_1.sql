-- Tables of schema version 1 that its reports read. People have saved those with --show-sql, so
-- these names keep working. Nothing else should use them: they are slow.

CREATE VIEW _cgroup_sum AS
SELECT
    event_key, cgroup_key, is_idle, sum(sample_count) AS sample_count, sum(period_sum) AS period_sum
FROM _context
GROUP BY event_key, cgroup_key, is_idle;

CREATE VIEW _symbol_sum AS  -- The heaviest come first. Without a LIMIT, SQLite may not sort them.
SELECT
    s.event_key,
    g.cgroup_key,
    o.is_idle,
    s.symbol_id,
    sum(s.sample_count) AS sample_count,
    sum(s.period_sum) AS period_sum
FROM _function_sum AS s
CROSS JOIN events AS e ON s.event_key = e.event_key
CROSS JOIN _owner AS o ON s.owner_key = o.owner_key
LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
LEFT JOIN cgroups AS g ON e.recording_id = g.recording_id AND o.cgroup_uid = g.cgroup_uid
GROUP BY s.event_key, s.owner_key, y.binary_id, y.name
ORDER BY period_sum DESC
LIMIT -1;

CREATE VIEW _count AS
SELECT
    n.counter_key, n.start_ns, n.end_ns, g.cgroup_key, o.is_idle,
    n.value, n.raw_value, n.enabled_ns, n.running_ns
FROM _count_value AS n
CROSS JOIN _owner AS o ON n.owner_key = o.owner_key
LEFT JOIN cgroups AS g ON n.recording_id = g.recording_id AND o.cgroup_uid = g.cgroup_uid;

CREATE VIEW _wait AS
SELECT recording_id, start_ns, end_ns, cgroup_key, cause, other_cgroup_key, wait_ns FROM waits;
