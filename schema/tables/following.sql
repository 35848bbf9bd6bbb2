-- What `follow` keeps so that it can go on after a restart.

CREATE TABLE _followed_file (  -- One row per file that was taken, while it is in the folder.
    name TEXT PRIMARY KEY,  -- As it is called once it is complete.
    recording_id INTEGER,   -- NULL if it was skipped.
    -- NULL if it was complete. Otherwise it is loaded again once it has another size than this.
    size INTEGER
) WITHOUT ROWID;

CREATE TABLE _metric_cgroup (  -- The cgroups that have series of their own.
    cgroup TEXT PRIMARY KEY,  -- The path, as it stands between the quotes of a label.
    labels TEXT NOT NULL,     -- namespace="...",pod="..." and so on.
    seen_unix_ns INTEGER      -- When it was last known to exist.
) WITHOUT ROWID;

CREATE TABLE _metric (  -- One row per counter.
    name TEXT,
    cgroup TEXT,  -- Empty for our own losses.
    labels TEXT,  -- Any others, each after a comma.
    value INTEGER NOT NULL,
    -- The last recording that added to it, and how much: that is taken back if it is loaded again.
    recording_id INTEGER,
    last_part INTEGER NOT NULL,
    seen_unix_ns INTEGER,  -- For a neighbour: when it was last among the cgroup's worst.
    PRIMARY KEY (name, cgroup, labels)
) WITHOUT ROWID;
