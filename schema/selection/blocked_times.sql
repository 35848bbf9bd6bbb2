-- explained_sleeps, with the verdict on whether the thread was idle.
CREATE TEMP VIEW blocked_times AS
SELECT
    owner_key, time_ns, count, max_ns, waker_key, waker_comm, symbol_id, waker_symbol_id, reason,
    detail, inferred, stack_id, recorded_waker_key, idle
FROM explained_sleeps
WHERE idle IS NOT NULL OR detail IS NULL
UNION ALL
-- Where the rule leaves it open, a thread is idle if it is hardly ever woken, or if it reads what
-- its own cgroup writes: the writer's time is in the other rows.
SELECT
    s.owner_key, s.time_ns, s.count, s.max_ns, s.waker_key, s.waker_comm, s.symbol_id,
    s.waker_symbol_id, s.reason, s.detail, s.inferred, s.stack_id, s.recorded_waker_key,
    nullif(
        (s.reason IN ('pipe', 'network') AND s.waker_key IS s.owner_key)
        OR total(s.time_ns) OVER place / max(total(s.nr_sleeps) OVER place, 1)
        >= min(b.span_ns / 2, 10e9),
        0
    )
FROM explained_sleeps AS s
CROSS JOIN owners AS o ON s.owner_key = o.owner_key
CROSS JOIN boot_spans AS b ON o.id_space = b.id_space
LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
WHERE s.idle IS NULL AND s.detail IS NOT NULL
WINDOW place AS (PARTITION BY s.owner_key, s.waker_key, s.detail, y.name);
