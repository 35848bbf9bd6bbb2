-- Where each cgroup's threads slept, and for how long
--
-- One row per cgroup, process and place of sleeping. A sleep belongs to the time window in which it
-- ends. Time spent waiting for a CPU is in `waits`.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   percent           of the selected off-CPU time
--   offcpu_ns         summed over threads, so it can exceed the recording's length
--   process           the name of the main thread
--   symbol            the innermost named function outside the C library, else the one inside it
--   kernel_symbol     the kernel function that went to sleep
--
-- @table percent:bar,as=SHARE offcpu_ns:as=ASLEEP host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table process symbol:named,as=FUNCTION kernel_symbol:as=BLOCKED_IN
-- @event offcpu-time
-- @rows 100
-- @affects offcpu cgroups symbols
-- @empty no off-CPU time was recorded: record with cgrec --off-cpu
WITH RECURSIVE selected_recordings AS MATERIALIZED (
    -- The recordings that --recording, --from and --to leave, laid out on one time axis. It starts
    -- with the earliest recording; one that has no wall-clock time starts at 0.
    SELECT
        recording_id,
        hostname,
        -- Recordings that agree in this mean the same cgroup by an id.
        coalesce(boot_id || '/' || hierarchy, recording_id) AS id_space,
        start_unix_ns,
        duration_ns,
        offset_ns,  -- Add it to a time of the recording to get one on the axis.
        coalesce(/*:from_ns*/NULL - offset_ns, -9223372036854775807) AS from_ns,  -- In the recording's time.
        coalesce(/*:to_ns*/NULL - offset_ns, 9223372036854775807) AS to_ns,
        min(coalesce(/*:to_ns*/NULL - offset_ns, duration_ns), duration_ns)
        - max(coalesce(/*:from_ns*/NULL - offset_ns, 0), 0) AS span_ns  -- How much of it is selected.
    FROM (
        SELECT
            *,
            coalesce(start_unix_ns - (
                SELECT min(earliest.start_unix_ns) FROM recordings AS earliest
                WHERE /*:recording*/NULL IS NULL
            ), 0) AS offset_ns
        FROM recordings
        WHERE recording_id = coalesce(/*:recording*/NULL, recording_id)
    )
    WHERE
        (/*:from_ns*/NULL IS NULL OR /*:from_ns*/NULL <= offset_ns + duration_ns)
        AND (/*:to_ns*/NULL IS NULL OR /*:to_ns*/NULL > offset_ns)
),

selected_events AS MATERIALIZED (
    -- The sampled events of the selected recordings: all of them, or the one that --event names.
    SELECT *
    FROM events
    WHERE
        name = coalesce(/*:event*/NULL, name)
        AND recording_id IN (SELECT recording_id FROM selected_recordings)
),

selected_cgroups AS MATERIALIZED (
    -- The cgroups that --cgroup and --cgroup-glob leave.
    SELECT cgroup_key
    FROM cgroups
    WHERE
        recording_id = coalesce(/*:recording*/NULL, recording_id)
        AND (/*:cgroup_glob*/NULL IS NULL OR glob(/*:cgroup_glob*/NULL, path) OR glob(/*:cgroup_glob*/NULL, label))
        AND (
            /*:cgroup*/NULL IS NULL OR /*:cgroup*/NULL = '/'
            OR instr(path || '/', '/' || ltrim(/*:cgroup*/NULL, '/') || '/') = 1
            OR /*:cgroup*/NULL IN (
                label, container_label, container, container_id, pod_label, pod, namespace,
                systemd_unit, '#' || cgroup_id
            )
        )
),

selected_samples AS NOT MATERIALIZED (
    -- The samples that the filters leave, of every selected event. A sample without a time is in no
    -- time window.
    -- @streamed
    SELECT
        s.sample_id,
        c.recording_id,
        c.event_key,
        c.cgroup_key,
        c.is_idle,
        iif(c.is_idle, -2 * c.recording_id, coalesce(c.cgroup_key, 1 - 2 * c.recording_id))
        AS owner_key,
        c.pid,
        c.tid,
        c.comm,
        c.process,
        s.context_id,
        s.stack_id,
        s.cpu,
        s.time_ns,
        s.time_ns + r.offset_ns AS axis_ns,
        coalesce(s.period, c.usual_period) AS period
    FROM selected_recordings AS r
    CROSS JOIN _run AS k ON r.recording_id = k.recording_id
    CROSS JOIN _sample AS s ON s.sample_id BETWEEN k.first_sample_id AND k.last_sample_id
    CROSS JOIN _context AS c ON s.context_id = c.context_id
    WHERE
        (/*:event*/NULL IS NULL OR c.event_key IN (SELECT event_key FROM selected_events))
        AND (
            coalesce(/*:cgroup*/NULL, /*:cgroup_glob*/NULL) IS NULL
            OR c.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
        AND (coalesce(/*:from_ns*/NULL, /*:to_ns*/NULL) IS NULL OR (s.time_ns >= r.from_ns AND s.time_ns < r.to_ns))
),

owners AS MATERIALIZED (
    -- Whom samples, counts and waits are charged to, by their owner_key: a cgroup or, in each
    -- recording, the idle task and whatever came without a cgroup id.
    -- @key owner_key
    SELECT
        o.*,
        r.hostname AS host,
        r.id_space,
        -- The same for one cgroup in every recording of a boot, and for no other.
        r.id_space || ' ' || coalesce(o.cgroup_id, o.label) AS identity
    FROM (
        SELECT
            cgroup_key AS owner_key,
            recording_id,
            0 AS is_idle,
            cgroup_id,
            parent_key,
            path,
            label
        FROM cgroups
        UNION ALL
        SELECT -2 * recording_id, recording_id, 1, NULL, NULL, NULL, '[idle]' FROM recordings
        UNION ALL
        SELECT 1 - 2 * recording_id, recording_id, 0, NULL, NULL, NULL, '[no cgroup]' FROM recordings
    ) AS o
    CROSS JOIN selected_recordings AS r ON o.recording_id = r.recording_id
),

report_lines AS MATERIALIZED (
    -- The line of a report that each owner belongs on: its own or, under --by, one for all on its host
    -- that share a name. Idle time stays apart, and so do ids without a path, which could be anyone's.
    -- @key owner_key
    SELECT
        owner_key,
        recording_id,
        host,
        is_idle,
        iif(shared IS NULL, identity, printf('%s/%s/%s', scope, shared, full_id)) AS line,
        iif(shared IS NULL, id_space, scope) AS scope,
        coalesce(shared, label) AS label,
        iif(shared IS NULL, path, NULL) AS cgroup,
        iif(shared IS NULL, cgroup_id, NULL) AS cgroup_id
    FROM (
        SELECT
            o.*,
            coalesce(o.host, o.id_space) AS scope,
            -- For want of a name, a label has the beginning of an id, which two might share.
            CASE
                WHEN /*:by*/NULL = 'container' AND g.container IS NULL THEN g.container_id
                WHEN /*:by*/NULL = 'pod' AND g.pod IS NULL THEN g.pod_uid
            END AS full_id,
            CASE
                WHEN coalesce(/*:by*/NULL, 'cgroup') = 'cgroup' THEN NULL
                WHEN o.cgroup_id IS NULL THEN o.label
                WHEN /*:by*/NULL = 'host' THEN '[all]'
                WHEN o.path IS NULL THEN NULL
                WHEN /*:by*/NULL = 'container' THEN coalesce(g.container_label, '[no container]')
                WHEN /*:by*/NULL = 'pod' THEN coalesce(g.pod_label, '[no pod]')
                WHEN /*:by*/NULL = 'namespace' THEN coalesce(g.namespace, '[no namespace]')
                WHEN /*:by*/NULL = 'unit' THEN coalesce(g.systemd_unit, '[no unit]')
            END AS shared
        FROM owners AS o LEFT JOIN cgroups AS g ON o.owner_key = g.cgroup_key
    )
),

sleeps AS (
    SELECT owner_key, coalesce(process, comm) AS process, stack_id, sum(period) AS offcpu_ns
    FROM selected_samples
    WHERE event_key IN (SELECT event_key FROM events WHERE name = 'offcpu-time')
    GROUP BY context_id, stack_id
),

frames AS (
    SELECT
        k.stack_id,
        y.name,
        b.kind IN ('kernel', 'module', 'bpf') AS in_kernel,
        -- The frame to show has the least of these.
        j.key + iif(glob('*/libc[.-]*', b.dso) OR glob('*/libpthread*', b.dso), 1e6, 0) AS distance
    FROM _stack_list AS k
    CROSS JOIN json_each(k.frames) AS j
    CROSS JOIN _frame AS f ON j.value = f.frame_id
    CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    CROSS JOIN binaries AS b ON y.binary_id = b.binary_id
    WHERE
        k.stack_id IN (SELECT stack_id FROM sleeps)
        AND y.name NOT IN ('[truncated]', 'schedule', '__schedule')
),

places AS (
    SELECT
        stack_id,
        max(iif(in_kernel, NULL, name)) AS symbol,
        max(iif(in_kernel, name, NULL)) AS kernel_symbol
    FROM (SELECT stack_id, in_kernel, name, min(distance) FROM frames GROUP BY stack_id, in_kernel)
    GROUP BY stack_id
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    100.0 * sum(s.offcpu_ns) / (SELECT total(offcpu_ns) FROM sleeps) AS percent,
    sum(s.offcpu_ns) AS offcpu_ns,
    s.process,
    p.symbol,
    p.kernel_symbol
FROM sleeps AS s
CROSS JOIN report_lines AS l ON s.owner_key = l.owner_key
LEFT JOIN places AS p ON s.stack_id = p.stack_id
GROUP BY l.line, s.process, p.symbol, p.kernel_symbol
ORDER BY offcpu_ns DESC, label, p.symbol
LIMIT (-1);
