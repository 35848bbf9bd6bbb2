-- When each cgroup ran, as a sparkline
--
-- One row per cgroup. The selected time is cut into 40 equal buckets, or --param buckets=N. Each
-- sparkline is drawn to the scale of its own peak.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit, percent, samples, period_sum
--                     the weight, as in `top`. If --event names an event that was only counted,
--                     period_sum is its count, and there are no samples
--   start_ns, end_ns  of the first and the last bucket, since the start of the earliest recording
--   start_at          the start in UTC, if the recordings have a wall-clock time
--   bucket_ns         the length of a bucket
--   peak_per_second   the weight of the fullest bucket, as a rate
--   period_sums       the weight of each bucket, as a JSON array
--   start_unix_ns     the start on the wall clock, which a table shows in local time
--
-- @table event:caption bucket_ns:caption,as=STEP start_unix_ns:caption,clock,as=FROM
-- @table percent:as=SHARE period_sums:series,as=TIMELINE
-- @table peak_per_second:optional,as=PEAK host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @affects samples cgroups
-- @empty the recording has neither counts nor samples with a time
UPDATE filters SET nr_buckets = coalesce(:buckets, 40);

SELECT
    l.*,
    e.name AS event,
    e.unit,
    100.0 * h.period_sum / (SELECT total(period_sum) FROM line_series) AS percent,
    h.samples,
    h.period_sum,
    a.start_ns,
    a.end_ns,
    strftime('%Y-%m-%dT%H:%M:%fZ', (a.origin_unix_ns + a.start_ns) / 1e9, 'unixepoch') AS start_at,
    a.bucket_ns,
    1e9 * h.peak / a.bucket_ns AS peak_per_second,
    h.period_sums,
    a.origin_unix_ns + a.start_ns AS start_unix_ns
FROM line_series AS h
CROSS JOIN line_labels AS l ON h.line = l.rowid
CROSS JOIN time_axis AS a
CROSS JOIN shown_event AS e
ORDER BY h.period_sum DESC, l.label, l.recording_id, l.cgroup_id
LIMIT :limit;
