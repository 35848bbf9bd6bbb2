-- The rows of waits, sleeps, resources and OOM kills for `export --format clickhouse`. They have the
-- columns of clickhouse.sql, then symbol, dso and the four words of `stack`.
--
-- A sleep's reason depends on the names that a load found, so it must stay out of the row's key.
WITH facts (
    recording_id, kind, event, unit, weight, time_ns, duration_ns, owner_key, is_idle, pid, comm,
    symbol, dso, reason, detail, culprit_key, culprit_function
) AS (
    SELECT
        recording_id, 'wait', cause, 'ns', wait_ns, start_ns, end_ns - start_ns, owner_key, 0,
        NULL, NULL, NULL, NULL, cause, NULL, other_key, other_comm
    FROM _wait_value

    UNION ALL
    SELECT
        c.recording_id, 'sleep', 'offcpu-time', 'ns', coalesce(s.period, c.usual_period), s.time_ns,
        coalesce(z.max_ns, 0), c.owner_key, k.idle, c.pid, c.comm, y.name, NULL,
        coalesce(k.reason, 'other'), k.detail, z.waker_key,
        coalesce(
            (SELECT n.shown_name FROM function_names AS n WHERE n.symbol_id = w.symbol_id),
            z.waker_comm
        )
    FROM _sleep AS z
    CROSS JOIN _sample AS s ON z.sample_id = s.sample_id
    CROSS JOIN _context AS c ON s.context_id = c.context_id
    LEFT JOIN _stack_wait AS k ON s.stack_id = k.stack_id
    LEFT JOIN _symbol AS y ON k.symbol_id = y.symbol_id
    LEFT JOIN _stack_wait AS w ON z.waker_stack_id = w.stack_id

    UNION ALL
    SELECT
        recording_id, 'resource', name, iif(glob('*.pressure.*', name), 'ns', 'count'),
        iif(glob('*.pressure.*', name), 1000, 1) * value, start_ns, end_ns - start_ns, owner_key, 0,
        NULL, NULL, NULL, device, NULL, NULL, NULL, NULL
    FROM _resource_value
    WHERE value != 0

    UNION ALL
    SELECT
        i.recording_id, 'oom_kill', 'oom_kill', 'count', 1, k.time_ns, 0, k.owner_key, 0,
        k.pid, k.comm, NULL, NULL, 'memory', 'OOM kill', k.limit_key, NULL
    FROM _interval AS i CROSS JOIN _oom_kill_row AS k ON k.row_id BETWEEN i.first_row AND i.last_row
    WHERE i.kind = 'oom_kill'
)

SELECT
    f.kind, r.fingerprint, f.event, f.unit, r.hostname, r.boot_id,
    g.path, g.label, g.systemd_unit, g.container_id,
    coalesce(g.container, g.container_label) AS container,
    coalesce(g.pod, g.pod_label) AS pod,
    g.namespace, f.comm, g.cgroup_id, f.is_idle, f.pid, f.weight, 0 AS scaled, f.duration_ns,
    f.time_ns, r.start_unix_ns, s.from_ns, s.to_ns, NULL AS context_id,
    f.symbol, f.dso, f.reason, f.detail, o.label AS culprit, f.culprit_function
FROM facts AS f
CROSS JOIN selected_recordings AS s ON f.recording_id = s.recording_id
CROSS JOIN recordings AS r ON f.recording_id = r.recording_id
LEFT JOIN cgroups AS g ON f.recording_id = g.recording_id AND f.owner_key = g.cgroup_uid
LEFT JOIN cgroups AS o ON f.recording_id = o.recording_id AND f.culprit_key = o.cgroup_uid
WHERE f.owner_key IN (SELECT owner_key FROM selected_owners);
