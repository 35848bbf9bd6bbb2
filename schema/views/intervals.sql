-- The public face of what cgrec measured per interval.

CREATE VIEW _count_value AS  -- One row per interval, counter and owner. Select by segment_id.
SELECT
    i.segment_id,
    i.first_row,
    i.recording_id,
    i.start_ns,
    i.end_ns,
    n.owner_key,
    e.counter_key,
    CASE
        WHEN n.running_ns IS NOT NULL THEN n.scaled
        WHEN e.counter_key = n.counter_key THEN n.value_0
        WHEN e.counter_key = n.counter_key + 1 THEN n.value_1
        WHEN e.counter_key = n.counter_key + 2 THEN n.value_2
        ELSE n.value_3
    END AS value,
    CASE e.counter_key - n.counter_key
        WHEN 0 THEN n.value_0 WHEN 1 THEN n.value_1 WHEN 2 THEN n.value_2 ELSE n.value_3
    END AS raw_value,
    n.enabled_ns,
    coalesce(n.running_ns, n.enabled_ns) AS running_ns
FROM _interval AS i
CROSS JOIN _count_row AS n ON n.row_id BETWEEN i.first_row AND i.last_row
CROSS JOIN counters AS e ON e.counter_key BETWEEN n.counter_key AND n.counter_key + 3
WHERE i.kind = 'count' AND raw_value IS NOT NULL;

CREATE VIEW _wait_value AS  -- One row per interval, owner and cause. Select by segment_id.
SELECT
    i.segment_id,
    i.first_row,
    i.recording_id,
    i.start_ns,
    i.end_ns,
    w.owner_key,
    CASE w.cause
        WHEN 1 THEN 'quota' WHEN 2 THEN 'self' WHEN 3 THEN 'neighbour' WHEN 4 THEN 'wakeup'
    END AS cause,
    w.other_key,
    w.wait_ns,
    w.other_comm
FROM _interval AS i CROSS JOIN _wait_row AS w ON w.row_id BETWEEN i.first_row AND i.last_row
WHERE i.kind = 'wait';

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
    cgroup_label,
    cgroup_uid
) AS
SELECT
    n.recording_id,
    n.start_ns,
    n.end_ns,
    e.event,
    o.is_idle,
    n.value,
    n.raw_value,
    n.enabled_ns,
    n.running_ns,
    e.method,
    e.unit,
    g.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label,
    g.cgroup_uid
FROM _count_value AS n
CROSS JOIN counters AS e ON n.counter_key = e.counter_key
CROSS JOIN _owner AS o ON n.owner_key = o.owner_key
LEFT JOIN cgroups AS g ON n.recording_id = g.recording_id AND o.cgroup_uid = g.cgroup_uid;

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
    cgroup_label,
    cgroup_uid,
    other_comm         -- The kernel thread or process that held the CPU, if other_cgroup is /.
) AS
SELECT
    w.recording_id,
    w.start_ns,
    w.end_ns,
    w.cause,
    o.cgroup_key,
    o.path,
    o.label,
    w.wait_ns,
    g.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label,
    g.cgroup_uid,
    w.other_comm
FROM _wait_value AS w
LEFT JOIN cgroups AS g ON w.recording_id = g.recording_id AND w.owner_key = g.cgroup_uid
LEFT JOIN cgroups AS o ON w.recording_id = o.recording_id AND w.other_key = o.cgroup_uid;

CREATE VIEW wait_histogram (  -- Waits for a CPU by length: one row per interval, cgroup and bucket.
    start_ns,
    end_ns,
    low_ns,
    high_ns,
    count,   -- Waits that ended in the interval, and lasted from low_ns to just under high_ns.
    cgroup_key,
    cgroup_id,
    cgroup,
    cgroup_label,
    cgroup_uid,
    max_ns,  -- The longest of them.
    recording_id
) AS
SELECT
    i.start_ns,
    i.end_ns,
    b.low_ns,
    b.high_ns,
    b.count,
    g.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label,
    g.cgroup_uid,
    b.max_ns,
    i.recording_id
FROM _interval AS i
CROSS JOIN _wait_bucket_row AS b ON b.row_id BETWEEN i.first_row AND i.last_row
LEFT JOIN cgroups AS g ON i.recording_id = g.recording_id AND b.owner_key = g.cgroup_uid
WHERE i.kind = 'wait_bucket';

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
    cgroup_label,
    cgroup_uid
) AS
SELECT
    i.recording_id,
    i.start_ns,
    i.end_ns,
    t.quota_ns,
    t.period_ns,
    t.periods,
    t.throttled_periods,
    t.throttled_ns,
    g.cgroup_key,
    g.cgroup_id,
    g.path,
    g.label,
    g.cgroup_uid
FROM _interval AS i
CROSS JOIN _throttling_row AS t ON t.row_id BETWEEN i.first_row AND i.last_row
LEFT JOIN cgroups AS g ON i.recording_id = g.recording_id AND t.owner_key = g.cgroup_uid
WHERE i.kind = 'throttling';
