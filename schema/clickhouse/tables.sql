-- The fleet's table. Run this on one server or, followed by sharded.sql, on every shard.
--
-- A row that is sent again replaces the first. The copies meet only when parts are merged, so
-- queries must say FINAL. Unknown texts are '', and an unknown cgroup_id or time is 0.

CREATE DATABASE IF NOT EXISTS cgrec;

CREATE TABLE IF NOT EXISTS cgrec.profile (
    -- sample      weight is its period
    -- count       weight is the growth of a counter from time on, during duration_ns
    -- recording   weight is how many samples and counts it has; event is its main one
    -- diagnostic  weight is how often the loss or doubt that event names occurred
    -- wait        weight is the time without a CPU from time on, during duration_ns; event is why
    -- sleep       one for each sample of offcpu-time. duration_ns is its longest sleep, and symbol
    --             the program's function. is_idle is 1 if the thread had no work
    -- resource    weight is the figure that event names, unless that is 0; dso is the device
    -- oom_kill    pid and comm are the victim's
    -- In a wait, a sleep and an OOM kill, stack is [reason, detail, culprit, culprit's function].
    kind String,
    recording String,     -- Its fingerprint, as in the table `recordings` of SQLite.
    event String,
    unit String,          -- Of weight: ns or count. Never add up different kinds or events.
    host String,
    boot_id String,       -- Only cgrec records it.
    cgroup String,        -- The path.
    cgroup_label String,  -- The short name, else the path, else #id.
    systemd_unit String,
    container_id String,
    container String,     -- Its name, else a label made from its id; pod likewise.
    pod String,
    namespace String,
    comm String,
    cgroup_id UInt64,     -- The kernel's. It repeats across boots and hosts.
    is_idle UInt8,
    pid Int32,            -- -1 if there is none.
    weight UInt64,
    scaled UInt8,         -- 1 for a count that was multiplexed, and so is an estimate.
    duration_ns UInt64,   -- Of a count or a recording.
    time DateTime,        -- On the host's wall clock.
    nanosecond UInt32,    -- Within that second.
    ordinal UInt64,       -- Tells apart the rows of one kind, recording, event and cgroup_id.
    symbol String,        -- The sampled function.
    dso String,
    stack Array(String)   -- Outermost first. An unnamed frame is [its file].
)
ENGINE = ReplacingMergeTree  -- noqa: PRS
ORDER BY (kind, toStartOfMinute(time), recording, event, cgroup_id, ordinal)
PARTITION BY toDate(time);
