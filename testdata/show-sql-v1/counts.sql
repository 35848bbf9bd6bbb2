-- Counted events per cgroup, with rates and IPC
--
-- One row per cgroup and counted event, the busiest cgroup first. These are exact counts, not
-- samples.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit       the counted event, and its unit: ns or count
--   value             NULL if the counter never ran, which is not 0
--   value_per_second  over the time of the recordings that count the event
--   percent           of the event's selected total
--   ipc               instructions per cycle, on the row of instructions
--   scaled            1 if the counter was multiplexed: the value is scaled up from the part of
--   running_percent   the time that it ran; NULL if it ran all the time
--   method            bpf; or perf, whose value includes descendants that have no row
--
-- @table host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table event value:scaled,counted value_per_second:scaled,as=RATE percent:optional,as=SHARE
-- @table ipc:scaled running_percent:optional,as=RAN method:caption
-- @affects counts cgroups
-- @empty nothing was counted: counts come from cgrec, unless --no-counters is given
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

selected_counts AS NOT MATERIALIZED (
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
            coalesce(/*:cgroup*/NULL, /*:cgroup_glob*/NULL) IS NULL
            OR n.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
),

count_sums AS MATERIALIZED (
    -- selected_counts summed by owner and counter. `value` is NULL if the counter never ran. BPF sees
    -- every cgroup that runs but stores no zeros, so they are put back here.
    WITH stored AS (
        SELECT
            recording_id,
            owner_key,
            counter_key,
            sum(value) AS value,
            sum(enabled_ns) AS enabled_ns,
            sum(running_ns) AS running_ns
        FROM selected_counts
        GROUP BY owner_key, counter_key
    ),

    zeros AS (
        SELECT o.recording_id, o.owner_key, e.counter_key
        FROM (SELECT DISTINCT recording_id, owner_key FROM stored) AS o
        CROSS JOIN counters AS e ON o.recording_id = e.recording_id
        WHERE e.method = 'bpf' AND e.counter_key IN (SELECT counter_key FROM stored WHERE value >= 0)
        EXCEPT
        SELECT recording_id, owner_key, counter_key FROM stored
    )

    SELECT
        n.*,
        e.event,
        e.unit,
        e.method,
        CASE e.event
            WHEN 'task-clock' THEN 'cpu-clock'
            WHEN 'cs' THEN 'context-switches'
            WHEN 'faults' THEN 'page-faults'
            WHEN 'cpu-cycles' THEN 'cycles'
            ELSE e.event
        END AS usual_name
    FROM (
        SELECT * FROM stored
        UNION ALL
        SELECT *, 0, NULL, NULL FROM zeros
    ) AS n
    CROSS JOIN counters AS e ON n.counter_key = e.counter_key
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

scope_spans AS MATERIALIZED (
    -- For how long each event was counted in each scope of report_lines: what a rate is taken over.
    -- @key scope, event
    SELECT scope, event, sum(span_ns) AS span_ns
    FROM (
        SELECT DISTINCT s.scope, e.event, r.recording_id, r.span_ns
        FROM (SELECT DISTINCT recording_id, scope FROM report_lines) AS s
        CROSS JOIN counters AS e ON s.recording_id = e.recording_id
        CROSS JOIN selected_recordings AS r ON s.recording_id = r.recording_id
    )
    GROUP BY scope, event
),

sums AS (
    SELECT
        l.line,
        l.scope,
        max(l.label) AS label,
        max(l.cgroup) AS cgroup,
        l.cgroup_id,
        l.is_idle,
        l.host,
        min(l.recording_id) AS recording_id,
        n.event,
        n.usual_name,
        n.unit,
        min(n.counter_key) AS counter_key,
        max(n.method) AS method,
        sum(n.value) AS value,
        sum(n.enabled_ns) AS enabled_ns,
        sum(n.running_ns) AS running_ns
    FROM count_sums AS n CROSS JOIN report_lines AS l ON n.owner_key = l.owner_key
    GROUP BY l.line, n.event
),

compared AS (
    SELECT
        *,
        total(value) OVER (PARTITION BY event) AS event_total,
        max(iif(usual_name = 'cycles', value, NULL)) OVER (PARTITION BY line) AS cycles,
        max(iif(usual_name = 'cpu-clock', value, NULL)) OVER (PARTITION BY line) AS cpu_ns,
        max(value) OVER (PARTITION BY line) AS largest
    FROM sums
)

SELECT
    c.label,
    c.cgroup,
    c.cgroup_id,
    c.is_idle,
    c.host,
    c.recording_id,
    c.event,
    c.unit,
    c.value,
    1e9 * c.value / s.span_ns AS value_per_second,
    100.0 * c.value / c.event_total AS percent,
    iif(c.usual_name = 'instructions', 1.0 * c.value / c.cycles, NULL) AS ipc,
    coalesce(c.value IS NOT NULL AND c.running_ns < c.enabled_ns, 0) AS scaled,
    iif(c.running_ns < c.enabled_ns, 100.0 * c.running_ns / c.enabled_ns, NULL) AS running_percent,
    c.method
FROM compared AS c CROSS JOIN scope_spans AS s ON c.scope = s.scope AND c.event = s.event
WHERE c.event = coalesce(/*:event*/NULL, c.event)
ORDER BY
    iif(/*:event*/NULL IS NULL, coalesce(c.cpu_ns, c.largest), c.value) DESC, c.label, c.line, c.counter_key
LIMIT (-1);
