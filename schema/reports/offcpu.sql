-- Where each cgroup's threads slept, and for how long
--
-- One row per cgroup, process and place of sleeping. A sleep belongs to the time window in which it
-- ends. Time spent waiting for a CPU is in `waits`.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   percent           of the selected off-CPU time
--   offcpu_ns         summed over threads, so it can exceed the recording's length
--   process           the name of the main thread
--   symbol            the innermost named function outside the C library, else the one inside it
--   kernel_symbol     the kernel function that went to sleep
--
-- @table percent:bar,as=SHARE offcpu_ns:as=ASLEEP host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table process symbol:named,as=FUNCTION kernel_symbol:as=BLOCKED_IN
-- @event offcpu-time
-- @rows 100
-- @affects offcpu cgroups symbols
-- @empty no off-CPU time was recorded: record with cgrec --off-cpu
WITH sleeps AS (
    SELECT owner_key, coalesce(process, comm) AS process, stack_id, sum(period) AS offcpu_ns
    FROM selected_samples
    WHERE event_key IN (SELECT event_key FROM events WHERE name = 'offcpu-time')
    GROUP BY context_id, stack_id
),

frames AS (
    SELECT
        k.stack_id,
        y.name,
        b.kind IN ('kernel', 'module', 'bpf') AS in_kernel,
        -- The frame to show has the least of these.
        j.key + iif(glob('*/libc[.-]*', b.dso) OR glob('*/libpthread*', b.dso), 1e6, 0) AS distance
    FROM _stack_list AS k
    CROSS JOIN json_each(k.frames) AS j
    CROSS JOIN _frame AS f ON j.value = f.frame_id
    CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    CROSS JOIN binaries AS b ON y.binary_id = b.binary_id
    WHERE
        k.stack_id IN (SELECT stack_id FROM sleeps)
        AND y.name NOT IN ('[truncated]', 'schedule', '__schedule')
),

places AS (
    SELECT
        stack_id,
        max(iif(in_kernel, NULL, name)) AS symbol,
        max(iif(in_kernel, name, NULL)) AS kernel_symbol
    FROM (SELECT stack_id, in_kernel, name, min(distance) FROM frames GROUP BY stack_id, in_kernel)
    GROUP BY stack_id
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    100.0 * sum(s.offcpu_ns) / (SELECT total(offcpu_ns) FROM sleeps) AS percent,
    sum(s.offcpu_ns) AS offcpu_ns,
    s.process,
    p.symbol,
    p.kernel_symbol
FROM sleeps AS s
CROSS JOIN report_lines AS l ON s.owner_key = l.owner_key
LEFT JOIN places AS p ON s.stack_id = p.stack_id
GROUP BY l.line, s.process, p.symbol, p.kernel_symbol
ORDER BY offcpu_ns DESC, label, p.symbol
LIMIT :limit;
