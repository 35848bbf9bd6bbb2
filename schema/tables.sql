-- The tables of a cganalyze database. Names that start with _ are internal and may change with
-- user_version; views.sql presents them. Comments stand inside the statements, so that .schema
-- shows them.
--
-- In the large tables, the columns that a load can usually leave out come last, the key among them:
-- SQLite copies each value once less if an INSERT names a table's first columns, in order.

CREATE TABLE recordings (  -- One row per loaded file.
    recording_id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused after a drop.
    file TEXT NOT NULL,         -- As given to `load`; - for standard input.
    hostname TEXT,
    kernel TEXT,                -- As in uname -r.
    boot_id TEXT,               -- Only cgrec records it.
    complete INTEGER NOT NULL,  -- 0 if the file was cut short or damaged; see diagnostics.
    lost_records INTEGER NOT NULL,  -- Records that the kernel or the hardware dropped.
    duration_ns INTEGER,
    start_clock_ns INTEGER,     -- The start on the file's own clock. All times count from it.
    start_unix_ns INTEGER,      -- The start on the wall clock, if the file has a reference.
    arch TEXT,                  -- As in uname -m.
    cpus INTEGER,               -- Online CPUs.
    hierarchy INTEGER,          -- Of the cgroup ids: 0 is v2, else its number in /proc/cgroups.
    per_process INTEGER,        -- 1 if cgrec sampled only given processes. NULL for perf.
    recorder TEXT,              -- The program that wrote the file, with its version.
    command TEXT,               -- Its command line.
    fingerprint TEXT NOT NULL UNIQUE,  -- A hash of the contents: the same in any database.
    origin TEXT                 -- A hash of the beginning: the same for a copy that is cut short.
);

CREATE TABLE events (  -- One row per attr of a file. Counted events are in `counters`.
    event_key INTEGER PRIMARY KEY,  -- Unique in the database.
    recording_id INTEGER NOT NULL REFERENCES recordings,
    event_index INTEGER NOT NULL,   -- From 0, in the file's order.
    name TEXT NOT NULL,
    unit TEXT NOT NULL,             -- Of a sample's period: ns or count.
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL
);

CREATE TABLE cgroups (  -- One row per cgroup id that a recording uses or names.
    cgroup_key INTEGER PRIMARY KEY,  -- Unique in the database: join on this.
    recording_id INTEGER NOT NULL REFERENCES recordings,
    cgroup_id INTEGER NOT NULL,  -- The kernel's. It repeats across boots and hosts.
    parent_key INTEGER REFERENCES cgroups,  -- NULL for the root, and if the parent is unknown.
    path TEXT,                   -- The resolver's answer. A re-created path is several rows.
    recorded_path TEXT,          -- The first text that the file gives for the id.
    source TEXT,                 -- Of path: handle (it lived at the load) or event (the file).
    label TEXT NOT NULL,         -- For people: the short name, else the path, else #id.
    created_ns INTEGER,          -- NULL unless it was seen to happen.
    removed_ns INTEGER,
    systemd_unit TEXT,           -- The innermost unit, with its escapes undone.
    container_id TEXT,           -- Of the innermost container that this is, or lies in.
    container TEXT,              -- That container's name.
    pod_uid TEXT,
    pod TEXT,
    namespace TEXT,              -- The pod's.
    container_label TEXT,        -- The label of that container; NULL outside containers.
    pod_label TEXT               -- namespace/pod, else made from the uid; NULL outside pods.
);

CREATE TABLE binaries (  -- One row per file, or other source of code, that a frame lies in.
    binary_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    dso TEXT NOT NULL,   -- The path in the process's own view, or a name like [kernel.kallsyms].
    build_id TEXT,       -- In hex, as recorded.
    kind TEXT NOT NULL,  -- file, vdso, jit, kernel, module or bpf.
    symbol_file TEXT,    -- Where its names came from.
    remedy TEXT          -- If frames in it have no name: why, and what to install or pass.
);

CREATE TABLE counters (  -- One row per event that was counted per cgroup.
    counter_key INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    event TEXT NOT NULL,
    unit TEXT NOT NULL,   -- ns or count.
    method TEXT NOT NULL  -- bpf: every cgroup apart. perf: chosen ones, with their descendants.
);

CREATE TABLE diagnostics (  -- One row per kind of loss or doubt in a recording.
    recording_id INTEGER NOT NULL REFERENCES recordings,
    name TEXT NOT NULL,
    count INTEGER NOT NULL,
    detail TEXT NOT NULL,  -- The first case, and what to do about it.
    affects TEXT NOT NULL  -- all, samples, cgroups, symbols, counts, offcpu, waits or nothing.
);

CREATE TABLE _run (  -- The keys that a recording took in the tables without a recording_id.
    recording_id INTEGER PRIMARY KEY,
    first_sample_id INTEGER NOT NULL,
    last_sample_id INTEGER NOT NULL,
    first_stack_id INTEGER NOT NULL,
    last_stack_id INTEGER NOT NULL,
    first_trunk_id INTEGER NOT NULL,
    last_trunk_id INTEGER NOT NULL,
    first_frame_id INTEGER NOT NULL,
    last_frame_id INTEGER NOT NULL
);

CREATE TABLE _sample (  -- Narrow, since there are millions. In time order within a recording.
    time_ns INTEGER,
    context_id INTEGER,
    stack_id INTEGER,
    cpu INTEGER,
    period INTEGER,  -- NULL: the context's usual_period.
    sample_id INTEGER PRIMARY KEY
);

CREATE TABLE _context (  -- What many samples share. Rows may repeat, so group when you sum.
    context_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    event_key INTEGER NOT NULL,
    cgroup_key INTEGER,  -- NULL if the samples carry no cgroup id.
    is_idle INTEGER NOT NULL,
    pid INTEGER,
    tid INTEGER,
    comm TEXT,
    process TEXT,     -- The comm of the process's main thread.
    ip_base INTEGER,  -- A sample's ip is this plus the offset of its frame, modulo 2^64.
    usual_period INTEGER,
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL
);

CREATE TABLE _stack (  -- One row per distinct stack of a recording.
    frame_id INTEGER,      -- The sampled instruction; never an inlined frame.
    twig TEXT,             -- The few frame ids after the first, each after a comma.
    trunk_id INTEGER,      -- The rest, if there are more.
    innermost_id INTEGER,  -- The first frame. NULL: frame_id.
    stack_id INTEGER PRIMARY KEY
);

CREATE TABLE _trunk (  -- Outer frames that stacks share.
    frames TEXT,  -- Frame ids, each after a comma, innermost first.
    trunk_id INTEGER PRIMARY KEY
);

CREATE TABLE _frame (  -- One row per place in a binary, and per function inlined there.
    symbol_id INTEGER NOT NULL,
    "offset" INTEGER,
    inlined INTEGER NOT NULL,
    file TEXT,
    line INTEGER,
    frame_id INTEGER PRIMARY KEY
);

CREATE TABLE _symbol (  -- One row per function, and one for the unnamed rest of each binary.
    symbol_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    binary_id INTEGER,  -- NULL if nothing was mapped at the address.
    name TEXT
);

CREATE TABLE _cgroup_sum (  -- Samples summed during the load, so that reports need not read them.
    event_key INTEGER NOT NULL,
    cgroup_key INTEGER,
    is_idle INTEGER NOT NULL,
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL
);

CREATE TABLE _symbol_sum (  -- The same, by sampled function. A recording's heaviest come first.
    event_key INTEGER NOT NULL,
    cgroup_key INTEGER,
    is_idle INTEGER NOT NULL,
    symbol_id INTEGER,  -- NULL for samples without an address.
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL
);

CREATE TABLE _field (  -- One row per field of a tracepoint.
    field_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    name TEXT NOT NULL
);

CREATE TABLE _field_value (  -- Behind the view trace_fields.
    sample_id INTEGER,
    field_id INTEGER,
    value BLOB,  -- Declared so that SQLite converts nothing.
    PRIMARY KEY (sample_id, field_id)
) WITHOUT ROWID;

CREATE TABLE _count (  -- Behind the view counts.
    counter_key INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    cgroup_key INTEGER,
    is_idle INTEGER NOT NULL,
    value INTEGER,
    raw_value INTEGER NOT NULL,
    enabled_ns INTEGER,
    running_ns INTEGER
);

CREATE TABLE _wait (  -- Behind the view waits.
    recording_id INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    cgroup_key INTEGER,
    cause TEXT NOT NULL,
    other_cgroup_key INTEGER,
    wait_ns INTEGER NOT NULL
);

CREATE TABLE _throttling (  -- Behind the view throttling.
    recording_id INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    cgroup_key INTEGER,
    quota_ns INTEGER,
    period_ns INTEGER NOT NULL,
    periods INTEGER NOT NULL,
    throttled_periods INTEGER NOT NULL,
    throttled_ns INTEGER NOT NULL
);
