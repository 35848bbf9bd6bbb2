-- The CPU time of each selected cgroup: counted, or else sampled.
CREATE TEMP TABLE running_times AS
WITH clocks AS MATERIALIZED (
    SELECT counter_key, recording_id FROM selected_counters
    WHERE usual_name = 'cpu-clock' AND NOT is_spare
),

-- In a boot where only some recordings have counts, the samples may cover more of the time.
uncounted AS MATERIALIZED (
    SELECT owner_key FROM owners
    WHERE (SELECT unit FROM cpu_event) = 'ns' AND id_space IN (
        SELECT id_space FROM selected_recordings
        WHERE recording_id NOT IN (SELECT recording_id FROM clocks)
    )
)

SELECT owner_key, max(time_ns) AS time_ns
FROM (
    SELECT owner_key, sum(value) AS time_ns FROM counter_sums
    WHERE counter_key IN (SELECT counter_key FROM clocks)
    GROUP BY owner_key
    UNION ALL
    SELECT owner_key, sum(period_sum) FROM cgroup_sums
    WHERE owner_key IN (SELECT owner_key FROM uncounted)
    GROUP BY owner_key
)
WHERE owner_key NOT IN (SELECT owner_key FROM owners WHERE is_idle)
GROUP BY owner_key;
