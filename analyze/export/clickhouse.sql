-- The rows of `export --format clickhouse`, in the columns that clickhouse.c expects. A row with a
-- context_id stands for the samples of that context. The time window is left to clickhouse.c, which
-- numbers rows before it drops any.
WITH chosen_counts AS (
    SELECT *
    FROM counts
    WHERE coalesce(:cgroup, :cgroup_glob) IS NULL OR cgroup_key IN selected_cgroups
    ORDER BY recording_id, start_ns, is_idle
    LIMIT -1  -- Keeps the order, from which the rows get their numbers.
),

-- Hosts may spell one counter in two ways. The fleet has the spelling that top.sql looks for,
-- unless a recording has both, which must not be added up.
spellings (other, usual) AS (
    VALUES ('task-clock', 'cpu-clock'), ('cs', 'context-switches'), ('faults', 'page-faults'),
    ('cpu-cycles', 'cycles')
),

facts (
    recording_id, kind, event, unit, weight, time_ns, duration_ns, scaled, cgroup_key, is_idle,
    pid, comm, context_id
) AS (
    SELECT
        r.recording_id, 'recording',
        (
            SELECT coalesce(h.whole_name, e.name)
            FROM events AS e LEFT JOIN hybrid_events AS h ON e.name = h.name
            WHERE e.recording_id = r.recording_id
            ORDER BY e.sample_count = 0, e.name = 'offcpu-time', e.event_index
        ),
        'count', s.total, NULL, r.duration_ns, 0, NULL, 0, NULL, NULL, NULL
    FROM recordings AS r
    LEFT JOIN (
        SELECT recording_id, sum(amount) AS total
        FROM (
            SELECT recording_id, sample_count AS amount FROM events
            UNION ALL
            SELECT recording_id, 1 FROM counts WHERE value IS NOT NULL
        )
        GROUP BY recording_id
    ) AS s ON r.recording_id = s.recording_id

    UNION ALL
    SELECT recording_id, 'diagnostic', name, 'count', count, NULL, 0, 0, NULL, 0, NULL, NULL, NULL
    FROM diagnostics
    WHERE affects != 'nothing'

    UNION ALL
    SELECT
        recording_id, 'count',
        coalesce((
            SELECT usual FROM spellings
            WHERE other = n.event
                AND (n.recording_id, usual) NOT IN (SELECT recording_id, event FROM counters)
        ), event),
        unit, value, start_ns, end_ns - start_ns, running_ns < enabled_ns, cgroup_key, is_idle,
        NULL, NULL, NULL
    FROM chosen_counts AS n
    WHERE value IS NOT NULL

    UNION ALL
    SELECT
        c.recording_id, 'sample', e.name, e.unit, c.usual_period, NULL, 0, 0, c.cgroup_key,
        c.is_idle, c.pid, c.comm, c.context_id
    FROM _context AS c CROSS JOIN selected_events AS e ON c.event_key = e.event_key
    WHERE coalesce(:cgroup, :cgroup_glob) IS NULL OR c.cgroup_key IN selected_cgroups
)

SELECT
    f.kind,
    r.fingerprint,
    f.event,
    f.unit,
    r.hostname,
    r.boot_id,
    g.path,
    g.label,
    g.systemd_unit,
    g.container_id,
    coalesce(g.container, g.container_label) AS container,
    coalesce(g.pod, g.pod_label) AS pod,
    g.namespace,
    f.comm,
    g.cgroup_id,
    f.is_idle,
    f.pid,
    f.weight,
    f.scaled,
    f.duration_ns,
    f.time_ns,
    r.start_unix_ns,
    s.from_ns,
    s.to_ns,
    f.context_id
FROM facts AS f
CROSS JOIN selected_recordings AS s ON f.recording_id = s.recording_id
CROSS JOIN recordings AS r ON f.recording_id = r.recording_id
LEFT JOIN cgroups AS g ON f.cgroup_key = g.cgroup_key;
