-- Who ended whose sleeps
--
-- One row per sleeping function and the function that woke it, the longest time first. The filters
-- select who slept; the waker can be in any cgroup. Sleeps that a timer or a device ended have no
-- waker, and are in `offcpu` only.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   percent           of the selected off-CPU time, with or without a waker
--   sleep_ns, count, max_ns
--                     the time asleep, the number of sleeps, and the longest, as in `offcpu`
--   process           the name of the sleeper's main thread
--   symbol, function, reason
--                     where it slept, and what it waited for, as in `why`
--   waker_label, waker_cgroup, waker_cgroup_id
--                     the line of the thread that woke it
--   waker_comm        that thread's name; of several, the one that ended the most time
--   waker_symbol, waker_function
--                     where it was; NULL for a kernel thread, or a process outside the target
--
-- @table percent:as=SHARE sleep_ns:as=ASLEEP host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table process:tiebreak function reason:optional
-- @table waker_cgroup_id:tiebreak,as=ITS_ID waker_label:as=WOKEN_BY waker_comm:as=THREAD
-- @table waker_function:as=IN_FUNCTION count:optional,as=SLEEPS max_ns:optional,as=LONGEST
-- @event offcpu-time
-- @rows 100
-- @affects offcpu cgroups symbols
-- @empty no recorded sleep was ended by a task: record with cgrec --off-cpu
WITH slept AS MATERIALIZED (
    SELECT
        owner_key, process, stack_id, waker_key, waker_comm, waker_stack_id,
        sum(sleep_ns) AS sleep_ns, sum(count) AS count, max(max_ns) AS max_ns
    FROM sleep_sums
    GROUP BY stack_id, waker_stack_id, owner_key, waker_key, process, waker_comm
),

places AS MATERIALIZED (
    SELECT k.stack_id, k.reason, n.symbol, n.shown_name
    FROM explained_stacks AS k LEFT JOIN function_names AS n ON k.symbol_id = n.symbol_id
    WHERE k.stack_id IN (
        SELECT stack_id FROM slept WHERE waker_key IS NOT NULL
        UNION ALL
        SELECT waker_stack_id FROM slept
    )
),

by_thread AS (
    SELECT
        r.line, s.process, p.symbol, p.shown_name AS function,
        w.line AS waker_line, s.waker_comm, q.symbol AS waker_symbol,
        q.shown_name AS waker_function,
        coalesce(p.reason, 'other') AS reason,
        -- Without a function, the thread's name is all that tells wakers apart.
        iif(q.shown_name IS NULL, s.waker_comm, NULL) AS lone_comm,
        sum(s.sleep_ns) AS sleep_ns, sum(s.count) AS count, max(s.max_ns) AS max_ns
    FROM slept AS s
    CROSS JOIN report_lines AS r ON s.owner_key = r.owner_key
    CROSS JOIN report_lines AS w ON s.waker_key = w.owner_key
    LEFT JOIN places AS p ON s.stack_id = p.stack_id
    LEFT JOIN places AS q ON s.waker_stack_id = q.stack_id
    GROUP BY
        r.line, s.process, p.shown_name, coalesce(p.reason, 'other'),
        w.line, s.waker_comm, q.shown_name
),

named AS (
    SELECT
        *,
        first_value(waker_comm) OVER (
            PARTITION BY line, process, function, reason, waker_line, waker_function, lone_comm
            ORDER BY sleep_ns DESC, waker_comm
        ) AS main_comm
    FROM by_thread
)

SELECT
    l.*,
    100.0 * sum(s.sleep_ns) / (SELECT total(sleep_ns) FROM slept) AS percent,
    sum(s.sleep_ns) AS sleep_ns,
    sum(s.count) AS count,
    max(s.max_ns) AS max_ns,
    s.process,
    s.symbol,
    s.function,
    s.reason,
    w.label AS waker_label,
    w.cgroup AS waker_cgroup,
    w.cgroup_id AS waker_cgroup_id,
    s.main_comm AS waker_comm,
    s.waker_symbol,
    s.waker_function
FROM named AS s
CROSS JOIN line_labels AS l ON s.line = l.rowid
CROSS JOIN line_labels AS w ON s.waker_line = w.rowid
GROUP BY s.line, s.process, s.function, s.reason, s.waker_line, s.waker_function, s.main_comm
ORDER BY
    sleep_ns DESC, l.label, s.function, s.process, s.reason, w.label, s.waker_function, s.main_comm
LIMIT :limit;
