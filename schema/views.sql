-- The public face of the internal tables.
--
-- `samples` and `stack_frames` fetch names through subqueries rather than joins: SQLite evaluates
-- a subquery only if a query uses its column, whereas an aggregate pays for every join.

CREATE VIEW samples (  -- One row per sample, as `perf script` counts them.
    sample_id,     -- Unique in the database; in time order within a recording.
    recording_id,
    time_ns,       -- Since the recording's start. For offcpu-time, the end of the sleep.
    event_index,
    event,
    cpu,
    pid,
    tid,
    comm,          -- The thread's name at that time.
    is_idle,       -- 1 for the idle task, which keeps the root's cgroup id.
    period,        -- The sample's weight, in the event's unit. Never add up different events.
    ip,            -- As a two's-complement integer: printf('%x', ip) shows it.
    symbol,        -- The function at ip; never an inlined one.
    dso,
    stack_id,      -- Joins stack_frames.
    cgroup_key,    -- Joins cgroups. NULL if the file has no cgroup ids.
    cgroup_id,
    cgroup,        -- The path.
    cgroup_label
) AS
SELECT
    s.sample_id,
    c.recording_id,
    s.time_ns,
    (SELECT e.event_index FROM events AS e WHERE e.event_key = c.event_key),
    (SELECT e.name FROM events AS e WHERE e.event_key = c.event_key),
    s.cpu,
    c.pid,
    c.tid,
    c.comm,
    c.is_idle,
    coalesce(s.period, c.usual_period),
    (
        -- Added in halves, since SQLite turns a sum that overflows into a real.
        SELECT
            ((c.ip_base >> 1) + (f."offset" >> 1) + (c.ip_base & f."offset" & 1)) << 1
            | ((c.ip_base & 1) != (f."offset" & 1))
        FROM _stack AS k INNER JOIN _frame AS f ON k.frame_id = f.frame_id
        WHERE k.stack_id = s.stack_id
    ),
    (SELECT t.symbol FROM _stack_top AS t WHERE t.stack_id = s.stack_id),
    (SELECT t.dso FROM _stack_top AS t WHERE t.stack_id = s.stack_id),
    s.stack_id,
    c.cgroup_key,
    (SELECT g.cgroup_id FROM cgroups AS g WHERE g.cgroup_key = c.cgroup_key),
    (SELECT g.path FROM cgroups AS g WHERE g.cgroup_key = c.cgroup_key),
    (SELECT g.label FROM cgroups AS g WHERE g.cgroup_key = c.cgroup_key)
FROM _sample AS s INNER JOIN _context AS c ON s.context_id = c.context_id;

CREATE VIEW _stack_top (  -- The function that each stack was sampled in.
    stack_id,
    symbol_id,
    symbol,
    dso
) AS
SELECT
    k.stack_id,
    y.symbol_id,
    y.name,
    (SELECT b.dso FROM binaries AS b WHERE b.binary_id = y.binary_id)
FROM _stack AS k
INNER JOIN _frame AS f ON k.frame_id = f.frame_id
INNER JOIN _symbol AS y ON f.symbol_id = y.symbol_id;

CREATE VIEW _stack_list (  -- Each stack in one piece.
    stack_id,
    frames  -- A JSON array of frame ids, innermost first.
) AS
SELECT
    k.stack_id,
    '[' || coalesce(k.innermost_id, k.frame_id) || k.twig
    || coalesce((SELECT t.frames FROM _trunk AS t WHERE t.trunk_id = k.trunk_id), '') || ']'
FROM _stack AS k;

CREATE VIEW stack_frames (  -- One row per frame of a stack. Look stacks up by stack_id.
    stack_id,
    depth,     -- 0 is the innermost.
    symbol,    -- [truncated] stands where cgrec had to cut a stack.
    dso,
    build_id,
    "offset",  -- In the file; from _text in the kernel; the address itself where there is no file.
    file,      -- Source file and line, after `load --inline`.
    line,
    inlined    -- 1 for a function that was inlined into the next frame.
) AS
SELECT
    k.stack_id,
    j.key,
    y.name,
    (SELECT b.dso FROM binaries AS b WHERE b.binary_id = y.binary_id),
    (SELECT b.build_id FROM binaries AS b WHERE b.binary_id = y.binary_id),
    f."offset",
    f.file,
    f.line,
    f.inlined
FROM _stack_list AS k
CROSS JOIN json_each(k.frames) AS j
INNER JOIN _frame AS f ON j.value = f.frame_id
INNER JOIN _symbol AS y ON f.symbol_id = y.symbol_id;

CREATE VIEW trace_fields (  -- One row per field of a tracepoint sample.
    sample_id,
    recording_id,
    name,
    value  -- An integer, a text or a blob, by the field's type.
) AS
SELECT
    v.sample_id,
    f.recording_id,
    f.name,
    v.value
FROM _field_value AS v INNER JOIN _field AS f ON v.field_id = f.field_id;

CREATE VIEW counts (  -- One row per interval, event and cgroup. Rows never overlap: sum freely.
    recording_id,
    start_ns,
    end_ns,
    event,
    is_idle,
    value,       -- Scaled up where the event was multiplexed; NULL if it was not counted.
    raw_value,
    enabled_ns,  -- NULL where the kernel does not tell BPF.
    running_ns,  -- Less than enabled_ns if the event was multiplexed.
    method,      -- bpf or perf.
    unit,        -- ns or count.
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label
) AS
SELECT
    e.recording_id,
    n.start_ns,
    n.end_ns,
    e.event,
    n.is_idle,
    n.value,
    n.raw_value,
    n.enabled_ns,
    n.running_ns,
    e.method,
    e.unit,
    n.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label
FROM _count AS n
INNER JOIN counters AS e ON n.counter_key = e.counter_key
LEFT JOIN cgroups AS g ON n.cgroup_key = g.cgroup_key;

CREATE VIEW waits (  -- Time runnable but not running: one row per interval, cgroup and cause.
    recording_id,
    start_ns,
    end_ns,
    cause,             -- quota, self (its own threads), neighbour, or wakeup (on an idle CPU).
    other_cgroup_key,  -- The neighbour that held the CPU.
    other_cgroup,
    other_cgroup_label,
    wait_ns,           -- Summed over threads, so it can exceed the interval.
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label
) AS
SELECT
    w.recording_id,
    w.start_ns,
    w.end_ns,
    w.cause,
    w.other_cgroup_key,
    o.path,
    o.label,
    w.wait_ns,
    w.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label
FROM _wait AS w
LEFT JOIN cgroups AS g ON w.cgroup_key = g.cgroup_key
LEFT JOIN cgroups AS o ON w.other_cgroup_key = o.cgroup_key;

CREATE VIEW throttling (  -- From cpu.stat: one row per interval and cgroup with a CPU quota.
    recording_id,
    start_ns,
    end_ns,
    quota_ns,           -- CPU time allowed in each period; NULL if the limit was lifted.
    period_ns,
    periods,            -- Periods in which the cgroup wanted to run,
    throttled_periods,  -- and those in which it used up its quota.
    throttled_ns,       -- Summed over CPUs.
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label
) AS
SELECT
    t.recording_id,
    t.start_ns,
    t.end_ns,
    t.quota_ns,
    t.period_ns,
    t.periods,
    t.throttled_periods,
    t.throttled_ns,
    t.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label
FROM _throttling AS t LEFT JOIN cgroups AS g ON t.cgroup_key = g.cgroup_key;
