-- Cgroups that were created or removed while recording
--
-- One row per such cgroup, in the order of the first of these events. A time window selects the
-- cgroups that were created or removed in it.
--
--   label, cgroup, cgroup_id, host, recording_id
--                     whose line it is, as in `top`
--   created_ns, removed_ns
--                     since the start of the earliest recording; NULL if it was not seen to happen
--   lifetime_ns       between the two
--   created_at, removed_at
--                     the same in UTC, if the recording has a wall-clock time
--   samples, cpu_ns   as in `top`
--
-- @table created_ns removed_ns lifetime_ns samples:optional cpu_ns host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table created_at:optional
-- @affects cgroups
-- @empty no cgroup was seen to be created or removed
WITH RECURSIVE selected_cgroups AS MATERIALIZED (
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

selected_recordings AS MATERIALIZED (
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

main_events AS MATERIALIZED (
    -- One event, with a row for each recording that has it: the one that --event names, or else the
    -- first with samples. The periods of these rows may be added up.
    SELECT *
    FROM selected_events
    WHERE (name, unit) = (
        SELECT
            name,
            unit
        FROM selected_events
        ORDER BY sample_count = 0, name = 'offcpu-time', event_index, recording_id
        LIMIT 1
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

main_samples AS NOT MATERIALIZED (
    -- The selected samples of the one event that a report shows.
    -- @streamed
    SELECT *
    FROM selected_samples
    WHERE event_key IN (SELECT event_key FROM main_events)
),

cgroup_sums AS MATERIALIZED (
    -- main_samples summed by owner. Only a time window makes it read the samples.
    SELECT
        iif(s.is_idle, -2 * e.recording_id, coalesce(s.cgroup_key, 1 - 2 * e.recording_id))
        AS owner_key,
        s.sample_count AS samples,
        s.period_sum
    FROM _cgroup_sum AS s CROSS JOIN events AS e ON s.event_key = e.event_key
    WHERE
        coalesce(/*:from_ns*/NULL, /*:to_ns*/NULL) IS NULL
        AND s.event_key IN (SELECT event_key FROM main_events)
        AND (
            coalesce(/*:cgroup*/NULL, /*:cgroup_glob*/NULL) IS NULL
            OR s.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
    UNION ALL
    SELECT owner_key, count(*), sum(period)
    FROM main_samples
    WHERE coalesce(/*:from_ns*/NULL, /*:to_ns*/NULL) IS NOT NULL
    GROUP BY owner_key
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

owner_totals AS MATERIALIZED (
    -- For each owner that may have run, its samples and the counts that cgrec takes by default.
    SELECT
        owner_key,
        sum(samples) AS samples,
        sum(period_sum) AS period_sum,
        max(iif(event = 'cpu-clock', value, NULL)) AS cpu_ns,
        max(iif(event = 'context-switches', value, NULL)) AS context_switches,
        max(iif(event = 'page-faults', value, NULL)) AS page_faults,
        max(iif(event = 'cycles', value, NULL)) AS cycles,
        max(iif(event = 'instructions', value, NULL)) AS instructions,
        max(scaled) AS scaled
    FROM (
        SELECT owner_key, samples, period_sum, NULL AS event, NULL AS value, 0 AS scaled
        FROM cgroup_sums
        UNION ALL
        SELECT owner_key, 0, 0, usual_name, value, running_ns < enabled_ns AND value IS NOT NULL
        FROM count_sums
        WHERE usual_name IN ('cpu-clock', 'context-switches', 'page-faults', 'cycles', 'instructions')
    )
    GROUP BY owner_key
    HAVING sum(samples) > 0 OR coalesce(max(value), 1) > 0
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

candidates AS (
    SELECT cgroup_key AS owner_key, 0 AS samples, NULL AS cpu_ns FROM selected_cgroups
    UNION ALL
    SELECT owner_key, samples, cpu_ns FROM owner_totals
),

lives AS (
    SELECT
        max(o.label) AS label,
        max(o.path) AS cgroup,
        o.cgroup_id,
        o.host,
        min(o.recording_id) AS recording_id,
        min(g.created_ns + r.offset_ns) AS created_ns,
        max(g.removed_ns + r.offset_ns) AS removed_ns,
        min(g.created_ns + r.start_unix_ns) / 1e9 AS created_unix,
        max(g.removed_ns + r.start_unix_ns) / 1e9 AS removed_unix,
        sum(t.samples) AS samples,
        sum(t.cpu_ns) AS cpu_ns
    FROM candidates AS t
    CROSS JOIN owners AS o ON t.owner_key = o.owner_key
    CROSS JOIN cgroups AS g ON t.owner_key = g.cgroup_key
    CROSS JOIN selected_recordings AS r ON o.recording_id = r.recording_id
    GROUP BY o.identity
    HAVING
        max(g.created_ns >= r.from_ns AND g.created_ns < r.to_ns)
        OR max(g.removed_ns >= r.from_ns AND g.removed_ns < r.to_ns)
)

SELECT
    label,
    cgroup,
    cgroup_id,
    host,
    recording_id,
    created_ns,
    removed_ns,
    removed_ns - created_ns AS lifetime_ns,
    strftime('%Y-%m-%dT%H:%M:%fZ', created_unix, 'unixepoch') AS created_at,
    strftime('%Y-%m-%dT%H:%M:%fZ', removed_unix, 'unixepoch') AS removed_at,
    samples,
    cpu_ns
FROM lives
ORDER BY coalesce(created_ns, removed_ns), recording_id, cgroup_id
LIMIT (-1);
