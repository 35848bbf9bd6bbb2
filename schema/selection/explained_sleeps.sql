-- sleep_sums by owner, stack and waker, with what the thread waited for.
CREATE TEMP TABLE explained_sleeps AS
WITH slept AS (
    SELECT
        owner_key, stack_id, waker_key, waker_comm, waker_stack_id,
        sum(sleep_ns) AS time_ns, sum(count) AS count, max(max_ns) AS max_ns,
        coalesce(sum(count), sum(samples)) AS nr_sleeps
    FROM sleep_sums
    GROUP BY owner_key, stack_id, waker_key, waker_comm, waker_stack_id
)

SELECT
    s.owner_key, s.stack_id, s.time_ns, s.count, s.max_ns, s.nr_sleeps, k.symbol_id, k.idle,
    s.waker_key AS recorded_waker_key,
    -- A lock of the program's own may be built on signals.
    iif(w.detail = 'sends a signal' AND k.detail IS NOT 'application lock', NULL, s.waker_key)
    AS waker_key,
    s.waker_comm, w.symbol_id AS waker_symbol_id,
    iif(m.is_thrashing, 'memory', coalesce(k.reason, 'other')) AS reason,
    iif(m.is_thrashing, 'reading evicted pages', k.detail) AS detail,
    coalesce(m.is_thrashing, 0) AS inferred
FROM slept AS s
LEFT JOIN explained_stacks AS k ON s.stack_id = k.stack_id
LEFT JOIN explained_stacks AS w ON s.waker_stack_id = w.stack_id
LEFT JOIN memory_limits AS m ON s.owner_key = m.owner_key AND k.detail = 'read';
