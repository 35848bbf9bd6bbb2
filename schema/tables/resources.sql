-- Resources and deaths. These are kinds of row, like those of intervals.sql.

CREATE TABLE _resource_row (  -- Behind the view resources. NULL where the host lacks a figure.
    owner_key INTEGER NOT NULL,
    used INTEGER,
    max_limit INTEGER,
    high_limit INTEGER,
    swap INTEGER,
    anon INTEGER,
    file INTEGER,
    pgscan INTEGER,
    pgsteal INTEGER,
    refault_anon INTEGER,
    refault_file INTEGER,
    pgmajfault INTEGER,
    high_events INTEGER,
    max_events INTEGER,
    oom_events INTEGER,
    oom_kills INTEGER,
    cpu_some INTEGER,
    cpu_full INTEGER,
    memory_some INTEGER,
    memory_full INTEGER,
    io_some INTEGER,
    io_full INTEGER,
    last_row INTEGER NOT NULL,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _resource_sum (  -- By owner and limits. A level is its peak.
    segment_id INTEGER,
    position INTEGER,
    recording_id INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    used INTEGER,
    max_limit INTEGER,
    high_limit INTEGER,
    swap INTEGER,
    anon INTEGER,
    file INTEGER,
    pgscan INTEGER,
    pgsteal INTEGER,
    refault_anon INTEGER,
    refault_file INTEGER,
    pgmajfault INTEGER,
    high_events INTEGER,
    max_events INTEGER,
    oom_events INTEGER,
    oom_kills INTEGER,
    cpu_some INTEGER,
    cpu_full INTEGER,
    memory_some INTEGER,
    memory_full INTEGER,
    io_some INTEGER,
    io_full INTEGER,
    last_row INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _io_row (  -- Behind the view resources.
    owner_key INTEGER NOT NULL,
    major INTEGER NOT NULL,
    minor INTEGER NOT NULL,
    rbytes INTEGER NOT NULL,
    wbytes INTEGER NOT NULL,
    rios INTEGER NOT NULL,
    wios INTEGER NOT NULL,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _io_sum (  -- By owner and device.
    segment_id INTEGER,
    position INTEGER,
    recording_id INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    major INTEGER NOT NULL,
    minor INTEGER NOT NULL,
    rbytes INTEGER NOT NULL,
    wbytes INTEGER NOT NULL,
    rios INTEGER NOT NULL,
    wios INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _oom_kill_row (  -- Behind the view oom_kills.
    owner_key INTEGER NOT NULL,
    time_ns INTEGER,
    pid INTEGER,
    comm TEXT,
    limit_key INTEGER,  -- An owner_key.
    limit_bytes INTEGER,
    used_bytes INTEGER,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _exit_row (  -- Behind the view exits.
    owner_key INTEGER NOT NULL,
    time_ns INTEGER,
    comm TEXT,
    wait_status INTEGER NOT NULL,
    oom_killed INTEGER NOT NULL,
    row_id INTEGER PRIMARY KEY
);
