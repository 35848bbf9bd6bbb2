-- The public face of samples, stacks and tasks.
--
-- These views fetch names through subqueries rather than joins: SQLite evaluates a subquery only if
-- a query uses its column, whereas an aggregate pays for every join.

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
    cgroup_label,
    cgroup_uid,    -- The same in all recordings of one boot: group by this.
    unix_ns,       -- The time on the wall clock, if the recording has one.
    process_key,   -- Joins processes.
    thread_key     -- Joins threads.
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
    (SELECT g.label FROM cgroups AS g WHERE g.cgroup_key = c.cgroup_key),
    (SELECT g.cgroup_uid FROM cgroups AS g WHERE g.cgroup_key = c.cgroup_key),
    s.time_ns + (SELECT r.start_unix_ns FROM recordings AS r WHERE r.recording_id = c.recording_id),
    c.process_key,
    c.thread_key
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

CREATE VIEW stacks (  -- One row per stack.
    stack_id,
    ending  -- root, or why it stops short. NULL if that is unknown.
) AS
SELECT stack_id, ending FROM _stack;

CREATE VIEW stack_frames (  -- One row per frame of a stack. Look stacks up by stack_id.
    stack_id,
    depth,     -- 0 is the innermost.
    symbol,    -- [truncated] stands where cgrec had to cut a stack.
    dso,
    build_id,
    "offset",  -- In the file; from _text in the kernel; the address itself where there is no file.
    file,      -- Source file and line, after `load --inline`.
    line,
    inlined,   -- 1 for a function that was inlined into the next frame.
    kind,      -- kernel, native, python, java or jit.
    function_start  -- The offset at which an unnamed function begins.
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
    f.inlined,
    y.kind,
    y.function_start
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

CREATE VIEW sleeps (  -- One row per sample of offcpu-time: a sleep, or a sum of short ones.
    sample_id,
    time_ns,  -- The end of the sleep.
    sleep_ns,
    count,    -- How many sleeps: 0 in the later pieces of a long one. NULL if it was not recorded.
    max_ns,   -- The longest of them, with its earlier pieces.
    stack_id,
    reason,
    waker_cgroup_key,  -- The waker is NULL unless a task ended the sleep.
    waker_cgroup,
    waker_cgroup_label,
    waker_comm,
    waker_stack_id,
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label,
    cgroup_uid,
    recording_id
) AS
SELECT
    z.sample_id,
    s.time_ns,
    coalesce(s.period, c.usual_period),
    z.count,
    z.max_ns,
    s.stack_id,
    coalesce((SELECT k.reason FROM _stack_wait AS k WHERE k.stack_id = s.stack_id), 'other'),
    w.cgroup_key,
    w.path,
    w.label,
    z.waker_comm,
    z.waker_stack_id,
    c.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label,
    g.cgroup_uid,
    c.recording_id
FROM _sleep AS z
INNER JOIN _sample AS s ON z.sample_id = s.sample_id
INNER JOIN _context AS c ON s.context_id = c.context_id
LEFT JOIN cgroups AS g ON c.cgroup_key = g.cgroup_key
LEFT JOIN cgroups AS w ON c.recording_id = w.recording_id AND z.waker_key = w.cgroup_uid;

CREATE VIEW threads (  -- One row per life of a thread in a recording. A reused tid is another row.
    thread_key,
    process_key,
    recording_id,
    pid,
    tid,
    comm,      -- Its last name.
    start_ns,  -- NULL unless it was seen to happen.
    end_ns,
    parent_key  -- The thread that created it, if that is known.
) AS
SELECT task_key, process_key, recording_id, pid, tid, comm, start_ns, end_ns, parent_key FROM _task;

CREATE VIEW processes (  -- One row per life of a process in a recording.
    process_key,
    recording_id,
    pid,
    tid,       -- Of its main thread, like the next three.
    comm,
    start_ns,
    end_ns,
    parent_key  -- The process that created it, if that is known.
) AS
SELECT task_key, recording_id, pid, tid, comm, start_ns, end_ns, parent_process_key
FROM _task
WHERE task_key = process_key;
