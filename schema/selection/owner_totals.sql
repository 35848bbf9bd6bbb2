-- For each owner that may have run, its samples and the counts that cgrec takes by default.
CREATE TEMP TABLE owner_totals AS
SELECT
    owner_key,
    sum(samples) AS samples,
    sum(period_sum) AS period_sum,
    sum(iif(event = 'cpu-clock', value, NULL)) AS cpu_ns,
    sum(iif(event = 'context-switches', value, NULL)) AS context_switches,
    sum(iif(event = 'page-faults', value, NULL)) AS page_faults,
    sum(iif(event = 'cycles', value, NULL)) AS cycles,
    sum(iif(event = 'instructions', value, NULL)) AS instructions,
    max(scaled) AS scaled
FROM (
    SELECT owner_key, samples, period_sum, NULL AS event, NULL AS value, 0 AS scaled
    FROM sample_totals
    UNION ALL
    SELECT owner_key, 0, 0, usual_name, value, running_ns < enabled_ns AND value IS NOT NULL
    FROM count_sums
    WHERE
        NOT is_spare
        AND usual_name IN ('cpu-clock', 'context-switches', 'page-faults', 'cycles', 'instructions')
)
GROUP BY owner_key
HAVING sum(samples) > 0 OR (coalesce(max(value), 1) > 0 AND (SELECT frames FROM filters) IS NULL);

CREATE UNIQUE INDEX _owner_totals_by_key ON owner_totals (owner_key);
