-- Moves the rows of version 1 into the current tables. Every public key keeps its value. A
-- recording becomes one segment with the same id, and has a dictionary of its own.

-- Recordings and cgroups

INSERT INTO _run
SELECT
    k.recording_id, coalesce(r.boot_id || '/' || r.hierarchy, r.recording_id), k.recording_id, 0,
    k.first_sample_id, k.last_sample_id, 1, 0, NULL
FROM _v1_run AS k INNER JOIN recordings AS r ON k.recording_id = r.recording_id;

INSERT INTO binaries
SELECT binary_id, recording_id, dso, build_id, kind, symbol_file, remedy, NULL FROM _v1_binaries;

INSERT INTO cgroups
SELECT
    g.cgroup_key, g.recording_id, g.cgroup_id, g.parent_key, g.path, g.recorded_path, g.source,
    g.label, g.created_ns, g.removed_ns, g.systemd_unit, g.container_id, g.container, g.pod_uid,
    g.pod, g.namespace, g.container_label, g.pod_label,
    min(g.cgroup_key) OVER (PARTITION BY k.id_space, g.cgroup_id)
FROM _v1_cgroups AS g INNER JOIN _run AS k ON g.recording_id = k.recording_id;

INSERT INTO _owner
SELECT
    g.cgroup_uid, k.id_space, r.hostname, 0, g.cgroup_uid, g.cgroup_id, p.cgroup_uid, g.path,
    g.label, g.systemd_unit, g.container_id, g.container, g.pod_uid, g.pod, g.namespace,
    g.container_label, g.pod_label, g.uses, g.first_recording_id, g.last_recording_id
FROM (
    SELECT
        *,
        count(*) OVER (PARTITION BY cgroup_uid) AS uses,
        min(recording_id) OVER (PARTITION BY cgroup_uid) AS first_recording_id,
        max(recording_id) OVER (PARTITION BY cgroup_uid) AS last_recording_id,
        row_number() OVER (
            PARTITION BY cgroup_uid
            ORDER BY
                path IS NULL,
                recording_id IN (SELECT recording_id FROM diagnostics WHERE name = 'partial_paths'),
                pod IS NULL, container IS NULL, recording_id DESC
        ) AS preference
    FROM cgroups
) AS g
INNER JOIN _run AS k ON g.recording_id = k.recording_id
INNER JOIN recordings AS r ON g.recording_id = r.recording_id
LEFT JOIN cgroups AS p ON g.parent_key = p.cgroup_key
WHERE g.preference = 1;

-- What version 1 charged time to, with 0 for no cgroup_key.
CREATE TEMP TABLE charged AS
SELECT
    c.recording_id, c.cgroup_key, c.is_idle, k.id_space, g.cgroup_uid,
    iif(c.is_idle, NULL, g.cgroup_uid) AS owner_key
FROM (
    SELECT recording_id, cgroup_key, 0 AS is_idle FROM cgroups
    UNION
    SELECT recording_id, coalesce(cgroup_key, 0), is_idle FROM _v1_context
    UNION
    SELECT e.recording_id, coalesce(n.cgroup_key, 0), n.is_idle
    FROM _v1_count AS n INNER JOIN counters AS e ON n.counter_key = e.counter_key
    WHERE n.is_idle OR n.cgroup_key IS NULL
    UNION
    SELECT recording_id, 0, 0 FROM _v1_wait WHERE cgroup_key IS NULL
    UNION
    SELECT recording_id, 0, 0 FROM _v1_throttling WHERE cgroup_key IS NULL
) AS c
INNER JOIN _run AS k ON c.recording_id = k.recording_id
LEFT JOIN cgroups AS g ON c.cgroup_key = g.cgroup_key;

INSERT INTO _owner (id_space, host, is_idle, cgroup_uid, label, uses)
SELECT
    c.id_space, max(r.hostname), c.is_idle, c.cgroup_uid, iif(c.is_idle, '[idle]', '[no cgroup]'), 0
FROM charged AS c INNER JOIN recordings AS r ON c.recording_id = r.recording_id
WHERE c.owner_key IS NULL
GROUP BY c.id_space, c.is_idle, c.cgroup_uid;

UPDATE _owner SET host = latest.hostname
FROM (
    SELECT k.id_space, r.hostname, max(r.recording_id)
    FROM _run AS k INNER JOIN recordings AS r ON k.recording_id = r.recording_id
    GROUP BY k.id_space
) AS latest
WHERE _owner.id_space = latest.id_space;

UPDATE charged
SET
    owner_key = (
        SELECT o.owner_key FROM _owner AS o
        WHERE
            o.id_space = charged.id_space AND o.cgroup_id IS NULL AND o.is_idle = charged.is_idle
            AND o.cgroup_uid IS charged.cgroup_uid
    )
WHERE owner_key IS NULL;

CREATE INDEX temp.charged_by_key ON charged (recording_id, cgroup_key, is_idle, owner_key);

-- Threads. Version 1 knew only their ids, so a reused id stays one row.

INSERT INTO _task (task_key, recording_id, process_key, pid, tid, comm)
SELECT
    task_key, recording_id, min(task_key) OVER (PARTITION BY recording_id, pid), pid, tid, comm
FROM (
    SELECT
        row_number() OVER (ORDER BY recording_id, pid, tid != pid, tid) AS task_key,
        recording_id, pid, tid, comm, max(context_id) AS last_context_id
    FROM (
        SELECT context_id, recording_id, pid, tid, comm FROM _v1_context WHERE tid > 0
        UNION ALL
        SELECT context_id, recording_id, pid, pid, process FROM _v1_context WHERE pid > 0
    )
    GROUP BY recording_id, pid, tid
);

UPDATE _run SET first_task_key = t.first_key, last_task_key = t.last_key
FROM (
    SELECT recording_id, min(task_key) AS first_key, max(task_key) AS last_key
    FROM _task
    GROUP BY recording_id
) AS t
WHERE _run.recording_id = t.recording_id;

INSERT INTO _context
SELECT
    c.context_id, c.recording_id, c.event_key, o.owner_key, c.cgroup_key, c.is_idle, c.pid, c.tid,
    c.comm, c.process, t.process_key, t.task_key, c.ip_base, c.usual_period, c.sample_count,
    c.period_sum
FROM _v1_context AS c
CROSS JOIN charged AS o
    ON
        c.recording_id = o.recording_id AND coalesce(c.cgroup_key, 0) = o.cgroup_key
        AND c.is_idle = o.is_idle
LEFT JOIN _task AS t ON c.recording_id = t.recording_id AND c.pid = t.pid AND c.tid = t.tid;

-- Stacks. Their signatures rule nothing out.

INSERT INTO _symbol (symbol_id, binary_id, name, kind, signature)
SELECT
    y.symbol_id,
    y.binary_id,
    y.name,
    CASE
        WHEN b.kind IN ('kernel', 'module', 'bpf') THEN 'kernel'
        WHEN b.kind = 'jit' THEN 'jit'
        WHEN b.kind IS NOT NULL THEN 'native'
    END,
    y.name IS NULL
FROM _v1_symbol AS y LEFT JOIN binaries AS b ON y.binary_id = b.binary_id;

INSERT INTO _trunk SELECT frames, -1, trunk_id FROM _v1_trunk;

INSERT INTO _stack
SELECT frame_id, twig, -1, trunk_id, NULL, innermost_id, stack_id FROM _v1_stack;

INSERT INTO _usage (recording_id, table_name, first_id, last_id)
SELECT recording_id, '_stack', first_stack_id, last_stack_id FROM _v1_run
UNION ALL
SELECT recording_id, '_trunk', first_trunk_id, last_trunk_id FROM _v1_run
UNION ALL
SELECT recording_id, '_frame', first_frame_id, last_frame_id FROM _v1_run
UNION ALL
SELECT recording_id, '_symbol', min(symbol_id), max(symbol_id) FROM _v1_symbol
GROUP BY recording_id;

-- Intervals. Rows are inserted in the order of their intervals, so counting gives their ranges.

CREATE TEMP VIEW old_counts AS
SELECT e.recording_id, o.owner_key, n.rowid AS place, n.*
FROM _v1_count AS n
CROSS JOIN counters AS e ON n.counter_key = e.counter_key
CROSS JOIN charged AS o
    ON
        e.recording_id = o.recording_id AND coalesce(n.cgroup_key, 0) = o.cgroup_key
        AND n.is_idle = o.is_idle;

CREATE TEMP VIEW old_waits AS
SELECT o.owner_key, g.cgroup_uid AS other_key, w.rowid AS place, w.*
FROM _v1_wait AS w
CROSS JOIN charged AS o
    ON w.recording_id = o.recording_id AND coalesce(w.cgroup_key, 0) = o.cgroup_key
        AND NOT o.is_idle
LEFT JOIN cgroups AS g ON w.other_cgroup_key = g.cgroup_key;

CREATE TEMP VIEW old_throttling AS
SELECT o.owner_key, t.rowid AS place, t.*
FROM _v1_throttling AS t
CROSS JOIN charged AS o
    ON t.recording_id = o.recording_id AND coalesce(t.cgroup_key, 0) = o.cgroup_key
        AND NOT o.is_idle;

INSERT INTO _count_row (owner_key, counter_key, value_0, enabled_ns, running_ns, scaled)
SELECT
    owner_key, counter_key, raw_value, enabled_ns,
    iif(running_ns = enabled_ns AND value IS NOT NULL, NULL, running_ns),
    iif(running_ns != enabled_ns, value, NULL)
FROM old_counts
ORDER BY recording_id, start_ns, end_ns, place;

INSERT INTO _wait_row (owner_key, cause, other_key, wait_ns)
SELECT
    owner_key,
    CASE cause WHEN 'quota' THEN 1 WHEN 'self' THEN 2 WHEN 'neighbour' THEN 3 ELSE 4 END,
    other_key,
    wait_ns
FROM old_waits
ORDER BY recording_id, start_ns, end_ns, place;

INSERT INTO _throttling_row (
    owner_key, quota_ns, period_ns, periods, throttled_periods, throttled_ns
)
SELECT owner_key, quota_ns, period_ns, periods, throttled_periods, throttled_ns
FROM old_throttling
ORDER BY recording_id, start_ns, end_ns, place;

INSERT INTO _interval
SELECT recording_id, kind, last_row - size + 1, last_row, recording_id, start_ns, end_ns
FROM (
    SELECT
        *,
        count(*) AS size,
        sum(count(*)) OVER (PARTITION BY kind ORDER BY recording_id, start_ns, end_ns) AS last_row
    FROM (
        SELECT 'count' AS kind, recording_id, start_ns, end_ns FROM old_counts
        UNION ALL
        SELECT 'wait', recording_id, start_ns, end_ns FROM old_waits
        UNION ALL
        SELECT 'throttling', recording_id, start_ns, end_ns FROM old_throttling
    )
    GROUP BY kind, recording_id, start_ns, end_ns
);

-- Segments, slices and sums. Those that depend on names follow in segment_sums_redo().

INSERT INTO _sleep (sample_id, start_ns)
SELECT s.sample_id, s.time_ns - coalesce(s.period, c.usual_period)
FROM _sample AS s CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE c.event_key IN (SELECT event_key FROM events WHERE name = 'offcpu-time');

INSERT INTO _slice
SELECT
    k.recording_id, (s.sample_id - k.first_sample_id) / 4096 AS slice_id, NULL, 1, min(s.time_ns),
    max(s.time_ns) + 1, max(s.time_ns IS NULL), min(s.sample_id), max(s.sample_id)
FROM _run AS k CROSS JOIN _sample AS s ON s.sample_id BETWEEN k.first_sample_id AND k.last_sample_id
GROUP BY k.recording_id, slice_id;

INSERT INTO _slice_sum
SELECT
    l.segment_id, l.slice_id, min(s.sample_id) - l.first_sample_id, c.event_key, c.owner_key,
    count(*), saturating_sum(coalesce(s.period, c.usual_period))
FROM _slice AS l
CROSS JOIN _sample AS s ON s.sample_id BETWEEN l.first_sample_id AND l.last_sample_id
CROSS JOIN _context AS c ON s.context_id = c.context_id
GROUP BY l.segment_id, l.slice_id, c.event_key, c.owner_key;

INSERT INTO _segment
SELECT
    k.recording_id, k.recording_id, NULL, 1, r.start_unix_ns + t.start_ns,
    r.start_unix_ns + t.end_ns, t.start_ns, t.end_ns, NULL, coalesce(t.has_untimed, 0),
    k.first_sample_id, k.last_sample_id, coalesce(c.first_id, 1), coalesce(c.last_id, 0)
FROM _run AS k
INNER JOIN recordings AS r ON k.recording_id = r.recording_id
LEFT JOIN (  -- noqa: L042
    SELECT
        segment_id, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
        max(has_untimed) AS has_untimed
    FROM (
        SELECT segment_id, start_ns, end_ns, has_untimed FROM _slice
        UNION ALL
        SELECT segment_id, min(start_ns, end_ns), max(start_ns, end_ns), 0 FROM _interval
    )
    GROUP BY segment_id
) AS t ON k.recording_id = t.segment_id
LEFT JOIN (  -- noqa: L042
    SELECT recording_id, min(context_id) AS first_id, max(context_id) AS last_id
    FROM _context
    GROUP BY recording_id
) AS c ON k.recording_id = c.recording_id;

INSERT INTO _owner_sum
SELECT
    recording_id, row_number() OVER (), event_key, owner_key, sum(sample_count),
    saturating_sum(period_sum)
FROM _context
GROUP BY recording_id, event_key, owner_key;

INSERT INTO _count_sum
SELECT
    recording_id, row_number() OVER (), counter_key, owner_key, saturating_sum(value),
    saturating_sum(enabled_ns), saturating_sum(running_ns)
FROM old_counts
GROUP BY counter_key, owner_key;

INSERT INTO _wait_sum (segment_id, position, recording_id, owner_key, cause, other_key, wait_ns)
SELECT
    recording_id, row_number() OVER (), recording_id, owner_key, cause, other_key,
    saturating_sum(wait_ns)
FROM old_waits
GROUP BY recording_id, owner_key, cause, other_key;

INSERT INTO _throttling_sum
SELECT
    recording_id, row_number() OVER (), recording_id, owner_key, quota_ns, period_ns,
    saturating_sum(periods), saturating_sum(throttled_periods), saturating_sum(throttled_ns)
FROM old_throttling
GROUP BY recording_id, owner_key, quota_ns, period_ns;

DROP VIEW temp.old_counts;
DROP VIEW temp.old_waits;
DROP VIEW temp.old_throttling;
DROP TABLE temp.charged;
DROP TABLE _v1_run;
DROP TABLE _v1_context;
DROP TABLE _v1_stack;
DROP TABLE _v1_trunk;
DROP TABLE _v1_symbol;
DROP TABLE _v1_count;
DROP TABLE _v1_wait;
DROP TABLE _v1_throttling;
