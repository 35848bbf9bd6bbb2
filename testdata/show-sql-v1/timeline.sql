-- When each cgroup ran, as a sparkline
--
-- One row per cgroup. The selected time is cut into 40 equal buckets, or --param buckets=N. Each
-- sparkline is drawn to the scale of its own peak.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit, percent, samples, period_sum
--                     the weight, as in `top`
--   start_ns, end_ns  of the first and the last bucket, since the start of the earliest recording
--   start_at          the start in UTC, if the recordings have a wall-clock time
--   bucket_ns         the length of a bucket
--   peak_per_second   the weight of the fullest bucket, as a rate
--   period_sums       the weight of each bucket, as a JSON array
--
-- @table event:caption bucket_ns:caption,as=STEP start_at:caption,as=FROM
-- @table percent:as=SHARE period_sums:series,as=TIMELINE
-- @table peak_per_second:optional,as=PEAK host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @affects samples cgroups
-- @empty the recording has no samples with a time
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

extent AS (
    SELECT
        max(min(offset_ns), coalesce(/*:from_ns*/NULL, 0)) AS start_ns,
        max(offset_ns + min(duration_ns, to_ns)) AS end_ns,
        max(start_unix_ns - offset_ns) AS origin_unix_ns,
        min(max(cast(coalesce(/*:buckets*/NULL, 40) AS INTEGER), 1), 10000) AS buckets
    FROM selected_recordings
),

axis AS (
    SELECT *, max((end_ns - start_ns + buckets - 1) / buckets, 1) AS bucket_ns FROM extent
),

steps AS (
    SELECT 0 AS bucket
    UNION ALL
    SELECT bucket + 1 FROM steps WHERE bucket + 1 < (SELECT buckets FROM axis)
),

owner_buckets AS (
    SELECT
        s.owner_key,
        max(min((s.axis_ns - a.start_ns) / a.bucket_ns, a.buckets - 1), 0) AS bucket,
        count(*) AS samples,
        sum(s.period) AS period_sum
    FROM axis AS a CROSS JOIN main_samples AS s
    WHERE s.time_ns IS NOT NULL
    GROUP BY s.owner_key, bucket
),

line_buckets AS (
    SELECT
        l.line,
        max(l.label) AS label,
        max(l.cgroup) AS cgroup,
        l.cgroup_id,
        l.is_idle,
        l.host,
        min(l.recording_id) AS recording_id,
        b.bucket,
        sum(b.samples) AS samples,
        sum(b.period_sum) AS period_sum
    FROM owner_buckets AS b CROSS JOIN report_lines AS l ON b.owner_key = l.owner_key
    GROUP BY l.line, b.bucket
),

heaviest AS (
    SELECT
        max(l.label) AS label,
        max(l.cgroup) AS cgroup,
        l.cgroup_id,
        l.is_idle,
        l.host,
        min(l.recording_id) AS recording_id,
        sum(l.samples) AS samples,
        sum(l.period_sum) AS period_sum,
        max(l.period_sum) AS peak,
        json_group_object('at' || l.bucket, l.period_sum) AS filled
    FROM line_buckets AS l
    GROUP BY l.line
    ORDER BY period_sum DESC, label, l.line
    LIMIT (-1)
)

SELECT
    h.label,
    h.cgroup,
    h.cgroup_id,
    h.is_idle,
    h.host,
    h.recording_id,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * h.period_sum / (SELECT total(period_sum) FROM owner_buckets) AS percent,
    h.samples,
    h.period_sum,
    a.start_ns,
    a.end_ns,
    strftime('%Y-%m-%dT%H:%M:%fZ', (a.origin_unix_ns + a.start_ns) / 1e9, 'unixepoch') AS start_at,
    a.bucket_ns,
    1e9 * h.peak / a.bucket_ns AS peak_per_second,
    (
        SELECT json_group_array(coalesce(json_extract(h.filled, '$.at' || s.bucket), 0))
        FROM steps AS s
    ) AS period_sums
FROM heaviest AS h CROSS JOIN axis AS a
ORDER BY h.period_sum DESC, h.label, h.recording_id, h.cgroup_id;
