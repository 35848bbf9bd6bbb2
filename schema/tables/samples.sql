-- Samples, one by one. A segment has one range of ids in each of these tables.

CREATE TABLE _sample (  -- Narrow, since there are millions. In time order within a recording.
    time_ns INTEGER,
    context_id INTEGER,
    stack_id INTEGER,
    cpu INTEGER,
    period INTEGER,  -- NULL: the context's usual_period.
    sample_id INTEGER PRIMARY KEY
);

CREATE TABLE _context (  -- What many samples of a segment share. Rows may repeat: group to sum.
    context_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    cgroup_key INTEGER,  -- NULL if the samples carry no cgroup id.
    is_idle INTEGER NOT NULL,
    pid INTEGER,
    tid INTEGER,
    comm TEXT,
    process TEXT,  -- The comm of the process's main thread.
    process_key INTEGER,
    thread_key INTEGER,
    ip_base INTEGER,  -- A sample's ip is this plus the offset of its frame, modulo 2^64.
    usual_period INTEGER,
    sample_count INTEGER NOT NULL,  -- These two are final once the segment is summed.
    period_sum INTEGER NOT NULL
);

CREATE TABLE _sleep (  -- One row per sample of offcpu-time. It ends at the sample's time.
    sample_id INTEGER PRIMARY KEY,
    start_ns INTEGER,   -- Of the sleep or its piece, or of the first of the sleeps in a sum.
    count INTEGER,      -- How many sleeps. NULL if the recorder did not say.
    max_ns INTEGER,
    waker_key INTEGER,  -- An owner_key.
    waker_comm TEXT,
    waker_stack_id INTEGER
);

CREATE TABLE _field (  -- One row per field of a tracepoint.
    field_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL,
    name TEXT NOT NULL
);

CREATE INDEX _field_by_recording ON _field (recording_id);

CREATE TABLE _field_value (  -- Behind the view trace_fields.
    sample_id INTEGER,
    field_id INTEGER,
    value BLOB,  -- Declared so that SQLite converts nothing.
    PRIMARY KEY (sample_id, field_id)
) WITHOUT ROWID;
