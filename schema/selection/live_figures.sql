-- What `cganalyze top` shows, by owner and bucket. `figure` is as in its enum figure: CPU time,
-- time waiting for a CPU, time blocked but not idle, and memory, whose limit is `ceiling`.
CREATE TEMP VIEW live_figures AS
WITH clocks AS (
    SELECT counter_key FROM selected_counters WHERE usual_name = 'cpu-clock' AND NOT is_spare
)

SELECT owner_key, bucket, 0 AS figure, value, NULL AS ceiling
FROM counter_sums
WHERE counter_key IN (SELECT counter_key FROM clocks)
UNION ALL
SELECT owner_key, bucket, 0, period_sum, NULL
FROM cgroup_sums
WHERE
    NOT EXISTS (SELECT 1 FROM clocks)
    AND EXISTS (SELECT 1 FROM main_events WHERE unit = 'ns' AND name != 'offcpu-time')
UNION ALL
SELECT owner_key, bucket, 1, wait_ns, NULL FROM wait_sums
UNION ALL
SELECT
    owner_key, bucket, 2,
    iif(
        (owner_key, coalesce(stack_id, 0), coalesce(waker_key, 0)) IN (
            SELECT b.owner_key, b.stack_id, coalesce(b.recorded_waker_key, 0)
            FROM blocked_times AS b
            WHERE b.idle
        ),
        0,
        sleep_ns
    ),
    NULL
FROM sleep_sums
UNION ALL
-- A cgroup's memory takes in that of its descendants, which have rows of their own.
SELECT owner_key, bucket, 3, max(used), coalesce(max_limit, high_limit)
FROM resource_sums
WHERE used IS NOT NULL AND owner_key NOT IN (
    SELECT coalesce(o.parent_key, 0)
    FROM resource_sums AS r CROSS JOIN owners AS o ON r.owner_key = o.owner_key
    WHERE r.used IS NOT NULL
)
GROUP BY owner_key, bucket;
