-- The cgroup hierarchy, with each cgroup's own and total share
--
-- One row per cgroup that ran and per ancestor, each below its parent and the heaviest first. An
-- ancestor that the file does not name is known from the paths below it, and has no id. Idle time
-- and ids without a path stand beside the root. --limit keeps the heaviest rows.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   depth             0 at the top
--   name              the short name, else the last part of the path
--   event, unit       the sampled event, and the unit of its periods
--   total_percent, total_samples, total_period_sum, total_cpu_ns
--                     of the cgroup and all below it; see `top`
--   own_percent, own_samples, own_period_sum, own_cpu_ns
--                     of the cgroup alone
--
-- @table event:caption total_percent:bar,as=TOTAL own_percent:as=OWN total_samples:as=SAMPLES
-- @table total_period_sum:optional total_cpu_ns:as=CPU host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING name:indent,as=CGROUP
-- @affects samples cgroups counts
-- @empty the recording has neither samples nor counts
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

recreated AS (
    SELECT owner_key, '//' || cgroup_id AS suffix
    FROM owners
    WHERE id_space || path IN (
        SELECT id_space || path FROM owners
        GROUP BY id_space || path
        HAVING min(cgroup_id) != max(cgroup_id)
    )
),

-- From here on, the root's path is empty.
own AS (
    SELECT
        o.id_space, o.host, o.recording_id, t.samples, t.period_sum, t.cpu_ns,
        o.owner_key, o.parent_key, rtrim(o.path, '/') AS path
    FROM owner_totals AS t CROSS JOIN owners AS o ON t.owner_key = o.owner_key
),

-- The totals, carried up to the root. Siblings set out as one row, which has no place itself.
climb AS (
    SELECT
        id_space, host, recording_id,
        sum(samples) AS samples, sum(period_sum) AS period_sum, sum(cpu_ns) AS cpu_ns,
        NULL AS owner_key, parent_key, path, NULL AS is_own
    FROM own
    WHERE path NOT IN ('', coalesce(/*:cgroup*/NULL, ''))
    GROUP BY recording_id, coalesce(parent_key, path)
    UNION ALL
    SELECT
        c.id_space, c.host, c.recording_id, c.samples, c.period_sum, c.cpu_ns,
        c.parent_key, g.parent_key,
        substr(c.path, 1, length(rtrim(c.path, replace(c.path, '/', ' '))) - 1), 0
    FROM climb AS c LEFT JOIN cgroups AS g ON c.parent_key = g.cgroup_key
    WHERE c.path NOT IN ('', coalesce(/*:cgroup*/NULL, ''))
),

-- A node of the tree is a path, with the id as well where the path has had several.
nodes AS (
    SELECT
        coalesce(s.id_space || s.path || coalesce(r.suffix, ''), o.identity) AS id,
        iif(
            s.path IN ('', coalesce(/*:cgroup*/NULL, '')),
            NULL,
            s.id_space || substr(s.path, 1, length(rtrim(s.path, replace(s.path, '/', ' '))) - 1)
            || coalesce(max(p.suffix), '')
        ) AS parent,
        s.path,
        s.host,
        coalesce(o.is_idle, 0) AS is_idle,
        min(s.recording_id) AS recording_id,
        max(o.cgroup_id) AS cgroup_id,
        max(o.label) AS label,
        sum(s.samples) AS total_samples,
        sum(s.period_sum) AS total_period_sum,
        sum(s.cpu_ns) AS total_cpu_ns,
        sum(s.is_own * s.samples) AS own_samples,
        sum(s.is_own * s.period_sum) AS own_period_sum,
        sum(iif(s.is_own, s.cpu_ns, NULL)) AS own_cpu_ns
    FROM (
        SELECT *, 1 AS is_own FROM own
        UNION ALL
        SELECT * FROM climb WHERE NOT is_own
    ) AS s
    LEFT JOIN owners AS o ON s.owner_key = o.owner_key
    LEFT JOIN recreated AS r ON s.owner_key = r.owner_key
    LEFT JOIN recreated AS p ON s.parent_key = p.owner_key
    GROUP BY id
),

-- A parent never ranks below its child, so the first N ranks are a tree too.
shown AS (
    SELECT *
    FROM (
        SELECT
            *,
            row_number() OVER (ORDER BY total_period_sum DESC, total_cpu_ns DESC, path, id) AS place
        FROM nodes
    )
    WHERE (-1) < 0 OR place <= (-1)
),

descent AS (
    SELECT *, 0 AS depth, printf('%08x', place) AS position, nullif(path, '') AS tail
    FROM shown
    WHERE parent IS NULL
    UNION ALL
    SELECT
        r.*, d.depth + 1, d.position || printf('%08x', r.place), substr(r.path, length(d.path) + 2)
    FROM descent AS d CROSS JOIN shown AS r ON d.id = r.parent
)

SELECT
    coalesce(label, nullif(path, ''), '/') AS label,
    iif(path = '', '/', path) AS cgroup,
    cgroup_id,
    is_idle,
    host,
    recording_id,
    depth,
    coalesce(nullif(label, path), tail, '/') AS name,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * total_period_sum / (SELECT total(period_sum) FROM owner_totals) AS total_percent,
    total_samples,
    total_period_sum,
    total_cpu_ns,
    100.0 * own_period_sum / (SELECT total(period_sum) FROM owner_totals) AS own_percent,
    own_samples,
    own_period_sum,
    own_cpu_ns
FROM descent
ORDER BY position;
