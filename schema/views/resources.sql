-- The public face of resources and deaths.

CREATE VIEW _resource_value AS  -- One row per interval, owner and figure.
WITH names (name) AS (
    VALUES
    ('memory.current'), ('memory.max'), ('memory.high'), ('memory.swap.current'),
    ('memory.stat.anon'), ('memory.stat.file'), ('memory.stat.pgscan'), ('memory.stat.pgsteal'),
    ('memory.stat.workingset_refault_anon'), ('memory.stat.workingset_refault_file'),
    ('memory.stat.pgmajfault'), ('memory.events.high'), ('memory.events.max'),
    ('memory.events.oom'), ('memory.events.oom_kill'), ('cpu.pressure.some'), ('cpu.pressure.full'),
    ('memory.pressure.some'), ('memory.pressure.full'), ('io.pressure.some'), ('io.pressure.full')
),

io_names (name) AS (
    VALUES ('io.stat.rbytes'), ('io.stat.wbytes'), ('io.stat.rios'), ('io.stat.wios')
)

SELECT
    i.recording_id, i.start_ns, i.end_ns, r.owner_key, n.name, NULL AS device,
    CASE n.name
        WHEN 'memory.current' THEN r.used
        WHEN 'memory.max' THEN r.max_limit
        WHEN 'memory.high' THEN r.high_limit
        WHEN 'memory.swap.current' THEN r.swap
        WHEN 'memory.stat.anon' THEN r.anon
        WHEN 'memory.stat.file' THEN r.file
        WHEN 'memory.stat.pgscan' THEN r.pgscan
        WHEN 'memory.stat.pgsteal' THEN r.pgsteal
        WHEN 'memory.stat.workingset_refault_anon' THEN r.refault_anon
        WHEN 'memory.stat.workingset_refault_file' THEN r.refault_file
        WHEN 'memory.stat.pgmajfault' THEN r.pgmajfault
        WHEN 'memory.events.high' THEN r.high_events
        WHEN 'memory.events.max' THEN r.max_events
        WHEN 'memory.events.oom' THEN r.oom_events
        WHEN 'memory.events.oom_kill' THEN r.oom_kills
        WHEN 'cpu.pressure.some' THEN r.cpu_some
        WHEN 'cpu.pressure.full' THEN r.cpu_full
        WHEN 'memory.pressure.some' THEN r.memory_some
        WHEN 'memory.pressure.full' THEN r.memory_full
        WHEN 'io.pressure.some' THEN r.io_some
        WHEN 'io.pressure.full' THEN r.io_full
    END AS value
FROM _interval AS i
CROSS JOIN _resource_row AS r ON r.row_id BETWEEN i.first_row AND i.last_row
CROSS JOIN names AS n
WHERE i.kind = 'resource' AND value IS NOT NULL
UNION ALL
SELECT
    i.recording_id, i.start_ns, i.end_ns, r.owner_key, n.name, r.major || ':' || r.minor,
    CASE n.name
        WHEN 'io.stat.rbytes' THEN r.rbytes
        WHEN 'io.stat.wbytes' THEN r.wbytes
        WHEN 'io.stat.rios' THEN r.rios
        WHEN 'io.stat.wios' THEN r.wios
    END
FROM _interval AS i
CROSS JOIN _io_row AS r ON r.row_id BETWEEN i.first_row AND i.last_row
CROSS JOIN io_names AS n
WHERE i.kind = 'io';

CREATE VIEW resources (  -- One row per interval, active cgroup and figure, descendants included.
    recording_id,
    start_ns,
    end_ns,
    name,    -- The file of cgroup v2 and the key in it, also on v1: memory.current, io.stat.wbytes.
    device,  -- major:minor, for io.stat.
    value,   -- Bytes of memory are levels at the interval's end. The rest is growth during it.
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label,
    cgroup_uid
) AS
SELECT
    v.recording_id, v.start_ns, v.end_ns, v.name, v.device, v.value,
    g.cgroup_key, g.cgroup_id, g.path, g.label, g.cgroup_uid
FROM _resource_value AS v
LEFT JOIN cgroups AS g ON v.recording_id = g.recording_id AND v.owner_key = g.cgroup_uid;

CREATE VIEW oom_kills (  -- One row per process that the OOM killer killed.
    recording_id,
    time_ns,
    pid,
    comm,
    used_bytes,   -- By its cgroup, if that is known.
    limit_bytes,  -- NULL if the host ran out of memory.
    limit_cgroup_key,  -- Whose limit it was: its cgroup's or an ancestor's.
    limit_cgroup,
    limit_cgroup_label,
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label,
    cgroup_uid
) AS
SELECT
    i.recording_id, k.time_ns, k.pid, k.comm, k.used_bytes, k.limit_bytes,
    l.cgroup_key, l.path, l.label,
    g.cgroup_key, g.cgroup_id, g.path, g.label, g.cgroup_uid
FROM _interval AS i
CROSS JOIN _oom_kill_row AS k ON k.row_id BETWEEN i.first_row AND i.last_row
LEFT JOIN cgroups AS g ON i.recording_id = g.recording_id AND k.owner_key = g.cgroup_uid
LEFT JOIN cgroups AS l ON i.recording_id = l.recording_id AND k.limit_key = l.cgroup_uid
WHERE i.kind = 'oom_kill';

CREATE VIEW _exit_value AS  -- Select by segment_id.
SELECT
    i.segment_id, i.recording_id, x.owner_key, x.time_ns, x.comm,
    iif(x.wait_status & 127, NULL, x.wait_status >> 8 & 255) AS exit_status,
    nullif(x.wait_status & 127, 0) AS signal,
    x.oom_killed
FROM _interval AS i CROSS JOIN _exit_row AS x ON x.row_id BETWEEN i.first_row AND i.last_row
WHERE i.kind = 'exit';

CREATE VIEW exits (  -- One row each time a cgroup became empty: how its main process had ended.
    recording_id,
    time_ns,
    comm,
    exit_status,  -- NULL if a signal ended it.
    signal,
    oom_killed,
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label,
    cgroup_uid
) AS
SELECT
    x.recording_id, x.time_ns, x.comm, x.exit_status, x.signal, x.oom_killed,
    g.cgroup_key, g.cgroup_id, g.path, g.label, g.cgroup_uid
FROM _exit_value AS x
LEFT JOIN cgroups AS g ON x.recording_id = g.recording_id AND x.owner_key = g.cgroup_uid;
