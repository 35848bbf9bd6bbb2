-- Where each cgroup's threads slept, and for how long
--
-- One row per cgroup, process and place of sleeping. Only the part of a sleep that lies in the time
-- window counts. Time spent waiting for a CPU is in `waits`.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   percent           of the selected off-CPU time
--   offcpu_ns         summed over threads, so it can exceed the recording's length
--   process           the name of the main thread
--   symbol            the innermost named function outside the C library, else the one inside it
--   kernel_symbol     the kernel function that went to sleep
--   count             the sleeps that began in the window; 0 inside one long sleep
--   max_ns            the longest sleep, with any part before the window
--
-- @table percent:bar,as=SHARE offcpu_ns:as=ASLEEP host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table process symbol:named,as=FUNCTION kernel_symbol:as=BLOCKED_IN
-- @table count:optional,as=SLEEPS max_ns:optional,as=LONGEST
-- @event offcpu-time
-- @rows 100
-- @affects offcpu cgroups symbols
-- @empty no off-CPU time was recorded: record with cgrec --off-cpu
WITH slept AS (
    SELECT
        owner_key, process, stack_id,
        sum(sleep_ns) AS offcpu_ns, sum(count) AS count, max(max_ns) AS max_ns
    FROM sleep_sums
    GROUP BY stack_id, owner_key, process
),

places AS MATERIALIZED (
    SELECT
        p.stack_id,
        (SELECT y.name FROM _symbol AS y WHERE y.symbol_id = p.symbol_id) AS symbol,
        (SELECT y.name FROM _symbol AS y WHERE y.symbol_id = p.kernel_symbol_id) AS kernel_symbol
    FROM sleep_places AS p
    WHERE p.stack_id IN (SELECT stack_id FROM slept)
)

SELECT
    l.*,
    100.0 * sum(s.offcpu_ns) / (SELECT total(offcpu_ns) FROM slept) AS percent,
    sum(s.offcpu_ns) AS offcpu_ns,
    s.process,
    p.symbol,
    p.kernel_symbol,
    sum(s.count) AS count,
    max(s.max_ns) AS max_ns
FROM slept AS s
CROSS JOIN report_lines AS r ON s.owner_key = r.owner_key
CROSS JOIN line_labels AS l ON r.line = l.rowid
LEFT JOIN places AS p ON s.stack_id = p.stack_id
GROUP BY r.line, s.process, p.symbol, p.kernel_symbol
ORDER BY offcpu_ns DESC, l.label, p.symbol, s.process, p.kernel_symbol
LIMIT :limit;
