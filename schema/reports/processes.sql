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
WITH thread_sums AS (
    SELECT
        iif(is_idle, -2 * recording_id, coalesce(cgroup_key, 1 - 2 * recording_id)) AS owner_key,
        pid,
        tid,
        coalesce(process, comm) AS process,
        sample_count AS samples,
        period_sum
    FROM _context
    WHERE
        coalesce(:from_ns, :to_ns) IS NULL
        AND event_key IN (SELECT event_key FROM main_events)
        AND (
            coalesce(:cgroup, :cgroup_glob) IS NULL
            OR cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
        )
    UNION ALL
    SELECT owner_key, pid, tid, coalesce(process, comm), count(*), sum(period)
    FROM main_samples
    WHERE coalesce(:from_ns, :to_ns) IS NOT NULL
    GROUP BY context_id
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(t.period_sum) / (SELECT total(period_sum) FROM thread_sums) AS percent,
    sum(t.samples) AS samples,
    sum(t.period_sum) AS period_sum,
    t.pid,
    t.process,
    count(DISTINCT t.tid) AS threads
FROM thread_sums AS t CROSS JOIN report_lines AS l ON t.owner_key = l.owner_key
GROUP BY l.line, t.pid, t.process
ORDER BY period_sum DESC, label, t.pid
LIMIT :limit;
