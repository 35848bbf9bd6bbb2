-- What was lost or has no name, and what to do about it
--
-- For each recording, one row per row of `diagnostics` and one per measure of its names. The
-- measures are of the one event that `top` shows, and the filters on cgroups and time narrow them.
--
--   recording_id, host
--   status            warning; note, if no result is affected; or ok
--   name              of the diagnostic, or samples_without_path or samples_without_symbol
--   count             how often it happened, or how many samples
--   percent           of the selected samples, for the two measures
--   affects           which results it bears on
--   detail            the cause and the remedy
--
-- @table recording_id:caption,as=RECORDING host:caption status name:as=CHECK count
-- @table percent:as=SHARE affects:optional detail:below
-- @affects nothing
-- @empty the recording has neither samples nor diagnostics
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

symbol_sums AS NOT MATERIALIZED (
    -- main_samples summed by owner and function. Only a time window makes it read the samples.
    -- @streamed
    SELECT
        iif(s.is_idle, -2 * e.recording_id, coalesce(s.cgroup_key, 1 - 2 * e.recording_id))
        AS owner_key,
        s.symbol_id,
        s.sample_count AS samples,
        s.period_sum
    FROM _symbol_sum AS s CROSS JOIN events AS e ON s.event_key = e.event_key
    WHERE
        coalesce(/*:from_ns*/NULL, /*:to_ns*/NULL) IS NULL
        AND s.event_key IN (SELECT event_key FROM main_events)
        AND (
            coalesce(/*:cgroup*/NULL, /*:cgroup_glob*/NULL) IS NULL
            OR s.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
    UNION ALL
    SELECT s.owner_key, f.symbol_id, count(*), sum(s.period)
    FROM main_samples AS s
    LEFT JOIN _stack AS k ON s.stack_id = k.stack_id
    LEFT JOIN _frame AS f ON k.frame_id = f.frame_id
    WHERE coalesce(/*:from_ns*/NULL, /*:to_ns*/NULL) IS NOT NULL
    GROUP BY s.owner_key, f.symbol_id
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

measured AS (
    SELECT
        o.recording_id,
        sum(s.samples) AS samples,
        sum(iif(o.path IS NULL AND NOT o.is_idle, s.samples, 0)) AS without_path,
        sum(iif(y.name IS NULL, s.samples, 0)) AS without_symbol
    FROM symbol_sums AS s
    CROSS JOIN owners AS o ON s.owner_key = o.owner_key
    LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
    GROUP BY o.recording_id
),

findings AS (
    SELECT recording_id, name, count, NULL AS percent, affects, detail FROM diagnostics
    UNION ALL
    SELECT
        recording_id, 'samples_without_path', without_path, 100.0 * without_path / samples,
        'cgroups', 'cgrec names every cgroup; with perf record, give -a --all-cgroups'
    FROM measured
    UNION ALL
    SELECT
        recording_id, 'samples_without_symbol', without_symbol, 100.0 * without_symbol / samples,
        'symbols', '''cganalyze report missing'' lists the files, with what to install or pass'
    FROM measured
)

SELECT
    f.recording_id,
    r.hostname AS host,
    CASE WHEN f.count = 0 THEN 'ok' WHEN f.affects = 'nothing' THEN 'note' ELSE 'warning' END
    AS status,
    f.name,
    f.count,
    f.percent,
    f.affects,
    iif(f.count = 0, NULL, f.detail) AS detail
FROM findings AS f CROSS JOIN selected_recordings AS r ON f.recording_id = r.recording_id
ORDER BY f.recording_id, f.count = 0, f.affects = 'nothing', f.affects != 'all', f.name
LIMIT (-1);
