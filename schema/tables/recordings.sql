-- Recordings, and what each of them describes. Names that start with _ are internal and may change
-- with user_version. Comments stand inside the statements, so that .schema shows them.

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

CREATE INDEX _recordings_by_origin ON recordings (origin);
CREATE INDEX _recordings_by_start ON recordings (start_unix_ns);
CREATE INDEX _recordings_by_duration ON recordings (duration_ns);

CREATE TABLE _run (  -- What the store keeps about a recording.
    recording_id INTEGER PRIMARY KEY,
    id_space TEXT NOT NULL,  -- Recordings that agree in this mean the same cgroup by an id.
    dictionary_id INTEGER NOT NULL,  -- Recordings that agree in this may share stacks.
    is_open INTEGER NOT NULL,        -- 1 while `follow` adds to it.
    first_sample_id INTEGER NOT NULL,
    last_sample_id INTEGER NOT NULL,
    first_task_key INTEGER NOT NULL,
    last_task_key INTEGER NOT NULL,
    kept_from_ns INTEGER  -- Set once `follow` has deleted the segments before this time.
);

CREATE INDEX _run_by_dictionary ON _run (dictionary_id);

CREATE TABLE events (  -- One row per attr of a file. Counted events are in `counters`.
    event_key INTEGER PRIMARY KEY,  -- Unique in the database.
    recording_id INTEGER NOT NULL REFERENCES recordings,
    event_index INTEGER NOT NULL,   -- From 0, in the file's order.
    name TEXT NOT NULL,
    unit TEXT NOT NULL,             -- Of a sample's period: ns or count.
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL
);

CREATE INDEX _events_by_recording ON events (recording_id);

CREATE TABLE counters (  -- One row per event that was counted per cgroup.
    counter_key INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    event TEXT NOT NULL,
    unit TEXT NOT NULL,   -- ns or count.
    method TEXT NOT NULL  -- bpf: every cgroup apart. perf: chosen ones, with their descendants.
);

CREATE INDEX _counters_by_recording ON counters (recording_id);

CREATE TABLE diagnostics (  -- One row per kind of loss or doubt in a recording.
    recording_id INTEGER NOT NULL REFERENCES recordings,
    name TEXT NOT NULL,
    count INTEGER NOT NULL,
    detail TEXT NOT NULL,  -- The first case, and what to do about it.
    affects TEXT NOT NULL  -- all, samples, cgroups, symbols, counts, offcpu, waits or nothing.
);

CREATE INDEX _diagnostics_by_recording ON diagnostics (recording_id);

CREATE TABLE binaries (  -- One row per file, or other source of code, that a frame lies in.
    binary_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    dso TEXT NOT NULL,   -- The path in the process's own view, or a name like [kernel.kallsyms].
    build_id TEXT,       -- In hex, as recorded.
    kind TEXT NOT NULL,  -- file, vdso, jit, kernel, module, bpf or runtime.
    symbol_file TEXT,    -- Where its names came from.
    remedy TEXT,         -- If frames in it have no name: why, and what to install or pass.
    runtime TEXT         -- For JIT code, what made it: Node.js, Java, .NET and so on, if known.
);

CREATE INDEX _binaries_by_recording ON binaries (recording_id);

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
    pod_label TEXT,              -- namespace/pod, else made from the uid; NULL outside pods.
    cgroup_uid INTEGER           -- The same in all recordings of one boot: group by this.
);

CREATE INDEX _cgroups_by_recording ON cgroups (recording_id, cgroup_uid);

CREATE TABLE _owner (  -- Whom time is charged to: a cgroup, the idle task, or "no cgroup".
    owner_key INTEGER PRIMARY KEY,  -- Shared by all recordings of the id_space.
    id_space TEXT NOT NULL,         -- As in _run.
    host TEXT,
    is_idle INTEGER NOT NULL,
    -- For a cgroup, its owner_key. For the idle task, that of the cgroup whose id its samples
    -- carry, if they carry one. NULL for "no cgroup".
    cgroup_uid INTEGER,
    cgroup_id INTEGER,   -- NULL for the idle task and for "no cgroup", like all that follows.
    parent_key INTEGER,  -- An owner_key.
    -- As in `cgroups`, from the last recording that knew a path.
    path TEXT,
    label TEXT NOT NULL,  -- Also [idle] and [no cgroup].
    systemd_unit TEXT,
    container_id TEXT,
    container TEXT,
    pod_uid TEXT,
    pod TEXT,
    namespace TEXT,
    container_label TEXT,
    pod_label TEXT,
    uses INTEGER NOT NULL,  -- How many rows of `cgroups` have it as their cgroup_uid.
    first_recording_id INTEGER,  -- No recording outside these two has the cgroup.
    last_recording_id INTEGER
);

CREATE INDEX _owner_by_id ON _owner (id_space, cgroup_id);

CREATE TABLE _task (  -- Behind the views threads and processes.
    task_key INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    process_key INTEGER NOT NULL,  -- The task_key of the main thread.
    parent_key INTEGER,            -- The task_key of the thread that created it,
    parent_process_key INTEGER,    -- and of that thread's process.
    pid INTEGER,
    tid INTEGER,
    comm TEXT,
    start_ns INTEGER,
    end_ns INTEGER
);
