-- The CPU time of each selected cgroup: counted, or else sampled.
CREATE TEMP TABLE running_times AS
WITH clocks AS MATERIALIZED (
    SELECT counter_key, id_space FROM selected_counters
    WHERE usual_name = 'cpu-clock' AND NOT is_spare
),

uncounted AS MATERIALIZED (
    SELECT owner_key FROM owners
    WHERE id_space NOT IN (SELECT id_space FROM clocks) AND (SELECT unit FROM cpu_event) = 'ns'
)

SELECT owner_key, sum(time_ns) AS time_ns
FROM (
    SELECT owner_key, value AS time_ns FROM counter_sums
    WHERE counter_key IN (SELECT counter_key FROM clocks)
    UNION ALL
    SELECT owner_key, period_sum FROM cgroup_sums
    WHERE owner_key IN (SELECT owner_key FROM uncounted)
)
WHERE owner_key NOT IN (SELECT owner_key FROM owners WHERE is_idle)
GROUP BY owner_key;
