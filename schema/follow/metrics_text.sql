-- The lines of the metrics file, in Prometheus's text format. :now_ns is the wall clock.

SELECT '# HELP cgrec_cpu_seconds_total Time on a CPU, without that of the cgroups below.
# TYPE cgrec_cpu_seconds_total counter'
UNION ALL
SELECT 'cgrec_cpu_seconds_total{' || labels || '} ' || seconds FROM series WHERE name = 'cpu';

SELECT '# HELP cgrec_wait_seconds_total Time that threads waited for a CPU, by cause.
# TYPE cgrec_wait_seconds_total counter'
UNION ALL
SELECT 'cgrec_wait_seconds_total{' || labels || '} ' || seconds FROM series WHERE name = 'wait';

SELECT '# HELP cgrec_neighbour_wait_seconds_total Time that threads waited behind the culprit.
# TYPE cgrec_neighbour_wait_seconds_total counter'
UNION ALL
SELECT 'cgrec_neighbour_wait_seconds_total{' || labels || '} ' || seconds
FROM series
WHERE name = 'neighbour';

-- The bounds are powers of four in nanoseconds, since the recorder's buckets end there.
WITH bounds (bucket, le) AS (
    VALUES
    (0, '0.000065536'), (1, '0.000262144'), (2, '0.001048576'), (3, '0.004194304'),
    (4, '0.016777216'), (5, '0.067108864'), (6, '0.268435456'), (7, '1.073741824'), (8, '+Inf')
),

histograms AS MATERIALIZED (
    SELECT c.cgroup, 'cgroup="' || c.cgroup || '"' || c.labels AS labels, sum(m.value) AS count
    FROM _metric_cgroup AS c CROSS JOIN _metric AS m ON m.name = 'bucket' AND c.cgroup = m.cgroup
    GROUP BY c.cgroup
)

SELECT '# HELP cgrec_wait_duration_seconds The lengths of single waits for a CPU.
# TYPE cgrec_wait_duration_seconds histogram'
UNION ALL
SELECT
    (
        SELECT
            group_concat(
                'cgrec_wait_duration_seconds_bucket{' || h.labels || ',le="' || b.le || '"} ' || (
                    SELECT coalesce(sum(m.value), 0) FROM _metric AS m
                    WHERE m.name = 'bucket' AND m.cgroup = h.cgroup AND m.labels <= '' || b.bucket
                ),
                char(10)
            )
        FROM bounds AS b
    )
    || char(10) || 'cgrec_wait_duration_seconds_sum{' || h.labels || '} ' || (
        SELECT printf('%.6f', total(m.value) / 1e9) FROM _metric AS m
        WHERE m.name = 'wait' AND m.cgroup = h.cgroup
    )
    || char(10) || 'cgrec_wait_duration_seconds_count{' || h.labels || '} ' || h.count
FROM histograms AS h;

SELECT '# HELP cgrec_blocked_seconds_total Time that threads slept, by reason.
# TYPE cgrec_blocked_seconds_total counter'
UNION ALL
SELECT 'cgrec_blocked_seconds_total{' || labels || '} ' || seconds
FROM series
WHERE name = 'blocked';

-- These start at 0, since increase() does not see the first value of a series.
SELECT '# HELP cgrec_oom_kills_total Processes that the OOM killer killed.
# TYPE cgrec_oom_kills_total counter'
UNION ALL
SELECT
    'cgrec_oom_kills_total{cgroup="' || c.cgroup || '"' || c.labels || '} ' || coalesce(m.value, 0)
FROM _metric_cgroup AS c LEFT JOIN _metric AS m ON m.name = 'oom' AND c.cgroup = m.cgroup;

SELECT '# HELP cgrec_lost_records_total Records that did not fit in a ring of the recorder.
# TYPE cgrec_lost_records_total counter
cgrec_lost_records_total ' || coalesce(sum(value), 0)
FROM _metric
WHERE name = 'diagnostic' AND labels = ',name="lost_records"';

SELECT '# HELP cgrec_skipped_files_total Files that the follower could not read.
# TYPE cgrec_skipped_files_total counter
cgrec_skipped_files_total ' || coalesce(sum(value), 0)
FROM _metric
WHERE name = 'skipped';

SELECT '# HELP cgrec_diagnostics_total What was lost or is in doubt; see cganalyze report health.
# TYPE cgrec_diagnostics_total counter'
UNION ALL
SELECT 'cgrec_diagnostics_total{' || substr(labels, 2) || '} ' || value
FROM _metric
WHERE name = 'diagnostic';

SELECT printf('# HELP cgrec_data_timestamp_seconds The time up to which the database has data.
# TYPE cgrec_data_timestamp_seconds gauge
cgrec_data_timestamp_seconds %.3f
# HELP cgrec_lag_seconds How old that was when this file was written.
# TYPE cgrec_lag_seconds gauge
cgrec_lag_seconds %.3f', unix_ns / 1e9, max(:now_ns - unix_ns, 0) / 1e9)
FROM (
    SELECT start_unix_ns + duration_ns AS unix_ns FROM recordings
    ORDER BY start_unix_ns DESC
    LIMIT 1
)
WHERE unix_ns IS NOT NULL;
