-- What a function calls: report callees FUNCTION
--
-- One row per function that it calls directly, with the samples in that and all below it.
--
--   event, unit, samples, period_sum
--                     the weight, as in `top`
--   percent           of all samples with the function on their stack
--   symbol            the callee; [self] for samples in the function itself
--   dso               the file that holds it
--
-- @table event:caption percent:bar,as=SHARE samples period_sum symbol:named,as=CALLEE
-- @table dso:optional,as=FILE
-- @rows 100
-- @affects samples symbols
-- @empty no stack has this function; 'cganalyze report symbols' shows how names are spelled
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

adjacent_calls AS MATERIALIZED (
    -- The functions next to :symbol on the selected stacks, on both sides. Callers are taken from its
    -- outermost frame and callees from its innermost, so that recursion counts a sample once.
    WITH wanted AS (
        SELECT frame_id
        FROM _frame
        WHERE symbol_id IN (SELECT symbol_id FROM _symbol WHERE name = /*:symbol*/NULL)
    ),

    hits AS (
        SELECT
            s.samples,
            s.period_sum,
            json_extract(s.frames, '$[' || (max(j.key) + 1) || ']') AS caller_id,
            iif(min(j.key), json_extract(s.frames, '$[' || (min(j.key) - 1) || ']'), NULL) AS callee_id
        FROM stack_sums AS s CROSS JOIN json_each(s.frames) AS j
        WHERE j.value IN (SELECT frame_id FROM wanted)
        GROUP BY s.stack_id
    ),

    sides AS (
        SELECT 'caller' AS side, caller_id AS frame_id, samples, period_sum FROM hits
        UNION ALL
        SELECT 'callee', callee_id, samples, period_sum FROM hits
    )

    SELECT
        s.side,
        (SELECT name FROM main_events) AS event,
        (SELECT unit FROM main_events) AS unit,
        100.0 * sum(s.period_sum) / (SELECT total(period_sum) FROM hits) AS percent,
        sum(s.samples) AS samples,
        sum(s.period_sum) AS period_sum,
        CASE
            WHEN s.frame_id IS NOT NULL THEN y.name
            WHEN s.side = 'caller' THEN '[end of stack]'
            ELSE '[self]'
        END AS symbol,
        b.dso
    FROM sides AS s
    LEFT JOIN _frame AS f ON s.frame_id = f.frame_id
    LEFT JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
    GROUP BY s.side, symbol, b.dso
)

SELECT event, unit, percent, samples, period_sum, symbol, dso
FROM adjacent_calls
WHERE side = 'callee'
ORDER BY period_sum DESC, symbol, dso
LIMIT (-1);
