-- Who kept whom waiting for a CPU
--
-- One row per waiting cgroup, cause and neighbour, the longest wait first. The filters select who
-- waited. Under --by, a wait for another cgroup of the same line is `self`, except on a line such
-- as [no pod], whose cgroups have nothing in common.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   cause             quota: its CPU limit was used up; self: its own threads held the CPU;
--                     neighbour: another cgroup did; wakeup: an idle CPU had to wake
--   other_label, other_cgroup, other_cgroup_id
--                     that neighbour
--   wait_ns           time runnable but not running, summed over threads
--   percent           of all that this cgroup waited
--
-- @table wait_ns:as=WAITED percent:bar,as=SHARE host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP cause
-- @table other_cgroup_id:tiebreak,as=ITS_ID other_label:as=HELD_BY
-- @affects waits cgroups
-- @empty no waits were recorded: record with cgrec --waits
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

selected_waits AS NOT MATERIALIZED (
    -- The waits that the filters leave; they select who waited, not who caused it. An interval that
    -- the time window cuts counts in proportion.
    -- @streamed
    SELECT
        w.recording_id,
        w.cgroup_key,
        coalesce(w.cgroup_key, 1 - 2 * w.recording_id) AS owner_key,
        w.cause,
        w.other_cgroup_key,
        max(w.start_ns, r.from_ns) AS start_ns,
        min(w.end_ns, r.to_ns) AS end_ns,
        CASE
            WHEN w.start_ns >= r.from_ns AND w.end_ns <= r.to_ns THEN w.wait_ns
            ELSE cast(
                1.0 * w.wait_ns * (min(w.end_ns, r.to_ns) - max(w.start_ns, r.from_ns))
                / (w.end_ns - w.start_ns) + 0.5 AS INTEGER
            )
        END AS wait_ns
    FROM _wait AS w
    CROSS JOIN selected_recordings AS r ON w.recording_id = r.recording_id
    WHERE
        w.end_ns > r.from_ns AND w.start_ns < r.to_ns
        AND (
            coalesce(/*:cgroup*/NULL, /*:cgroup_glob*/NULL) IS NULL
            OR w.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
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

pairs AS (
    SELECT owner_key, cause, other_cgroup_key, sum(wait_ns) AS wait_ns
    FROM selected_waits
    GROUP BY owner_key, cause, other_cgroup_key
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    iif(w.other_cgroup_key IS NOT NULL AND o.line IS NULL, 'self', w.cause) AS cause,
    max(o.label) AS other_label,
    max(o.cgroup) AS other_cgroup,
    o.cgroup_id AS other_cgroup_id,
    sum(w.wait_ns) AS wait_ns,
    100.0 * sum(w.wait_ns) / sum(sum(w.wait_ns)) OVER (PARTITION BY l.line) AS percent
FROM pairs AS w
CROSS JOIN report_lines AS l ON w.owner_key = l.owner_key
LEFT JOIN report_lines AS o
    ON w.other_cgroup_key = o.owner_key AND (o.line != l.line OR o.label = '[no ' || /*:by*/NULL || ']')
GROUP BY l.line, iif(w.other_cgroup_key IS NOT NULL AND o.line IS NULL, 'self', w.cause), o.line
ORDER BY wait_ns DESC, label, cause, other_label
LIMIT (-1);
