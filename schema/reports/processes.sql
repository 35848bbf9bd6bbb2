-- Processes by their share of the samples
--
-- One row per process and cgroup. A process that ran another program has a row for each.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit, percent, samples, period_sum
--                     the weight, as in `top`
--   pid               as the recorder saw it
--   process           the name of its main thread
--   threads           how many of its threads were sampled
--
-- @table event:caption percent:bar,as=SHARE samples:optional period_sum threads:optional pid
-- @table process host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING
-- @table label:as=CGROUP
-- @rows 100
-- @affects samples cgroups
-- @empty the recording has no samples
WITH sums AS (
    SELECT
        r.line, t.pid, t.process,
        sum(t.samples) AS samples, sum(t.period_sum) AS period_sum, count(DISTINCT t.tid) AS threads
    FROM process_sums AS t CROSS JOIN report_lines AS r ON t.owner_key = r.owner_key
    GROUP BY r.line, t.pid, t.process
)

SELECT
    l.*,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * s.period_sum / (SELECT total(period_sum) FROM sums) AS percent,
    s.samples,
    s.period_sum,
    s.pid,
    s.process,
    s.threads
FROM sums AS s CROSS JOIN line_labels AS l ON s.line = l.rowid
ORDER BY s.period_sum DESC, l.label, s.pid, s.process
LIMIT :limit;
