-- All the time of the selected cgroups' threads, in parts that do not overlap. Rows may repeat.
CREATE TEMP VIEW thread_times AS
WITH ran AS MATERIALIZED (
    SELECT t.owner_key, t.time_ns, coalesce(r.share, 0) AS reclaim_share
    FROM running_times AS t LEFT JOIN reclaim_shares AS r ON t.owner_key = r.owner_key
)

SELECT
    owner_key, 'blocked' AS state, reason, detail,
    idle,  -- As in sleep_reasons. Running and waking up are neither idle nor harmful.
    time_ns, count, max_ns, symbol_id,
    waker_key AS other_key, waker_comm AS other_comm, waker_symbol_id AS other_symbol_id, inferred
FROM blocked_times
UNION ALL
SELECT
    owner_key, 'waiting', cause, NULL, iif(cause = 'wakeup', NULL, 0), time_ns, NULL, NULL,
    NULL, other_key, other_comm, NULL, 0
FROM waiting_times
UNION ALL
SELECT
    owner_key, 'running', 'cpu', NULL, NULL, time_ns - cast(time_ns * reclaim_share AS INTEGER),
    NULL, NULL, NULL, NULL, NULL, NULL, 0
FROM ran
UNION ALL
SELECT
    owner_key, 'running', 'memory', 'reclaim', 0, cast(time_ns * reclaim_share AS INTEGER),
    NULL, NULL, NULL, NULL, NULL, NULL, 0
FROM ran;
