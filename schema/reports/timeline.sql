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
WITH RECURSIVE extent AS (
    SELECT
        max(min(offset_ns), coalesce(:from_ns, 0)) AS start_ns,
        max(offset_ns + min(duration_ns, to_ns)) AS end_ns,
        max(start_unix_ns - offset_ns) AS origin_unix_ns,
        min(max(cast(coalesce(:buckets, 40) AS INTEGER), 1), 10000) AS buckets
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
    LIMIT :limit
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
