-- Files whose functions have no names, and what to install or pass
--
-- One row per file that has an unnamed frame on a selected stack.
--
--   event, unit       the sampled event, and the unit of its periods
--   percent, samples, period_sum
--                     of the samples that fell into an unnamed function of the file
--   stack_percent     of the samples with such a function anywhere on their stack
--   dso, build_id     the file; NULL for addresses at which nothing was mapped
--   remedy            why there are no names, and how to get them
--
-- @table event:caption percent:bar,as=SHARE samples stack_percent:as=ON_STACKS dso:named,as=FILE
-- @table build_id:optional remedy:below
-- @affects samples
-- @empty no selected sample has an unnamed frame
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

main_samples AS NOT MATERIALIZED (
    -- The selected samples of the one event that a report shows.
    -- @streamed
    SELECT *
    FROM selected_samples
    WHERE event_key IN (SELECT event_key FROM main_events)
),

stack_sums AS MATERIALIZED (
    -- main_samples summed by stack.
    SELECT s.*, k.frames
    FROM (
        SELECT stack_id, count(*) AS samples, sum(period) AS period_sum
        FROM main_samples
        GROUP BY stack_id
    ) AS s CROSS JOIN _stack_list AS k ON s.stack_id = k.stack_id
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

unnamed AS (
    SELECT s.samples, s.period_sum, b.dso, b.build_id, b.remedy, min(j.key) = 0 AS is_innermost
    FROM stack_sums AS s
    CROSS JOIN json_each(s.frames) AS j
    CROSS JOIN _frame AS f ON j.value = f.frame_id
    CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
    WHERE y.name IS NULL
    GROUP BY s.stack_id, b.dso, b.build_id
)

SELECT
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(is_innermost * period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS percent,
    sum(is_innermost * samples) AS samples,
    sum(is_innermost * period_sum) AS period_sum,
    100.0 * sum(period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS stack_percent,
    dso,
    build_id,
    iif(
        dso IS NULL,
        'nothing was mapped there; without frame pointers, record with --call-graph dwarf',
        max(remedy)
    ) AS remedy
FROM unnamed
GROUP BY dso, build_id
ORDER BY percent DESC, stack_percent DESC, dso
LIMIT (-1);
