-- Adds to the counters what :recording_id has gained since the last commit. :segment_id was open
-- then, or is 0 at first. The data now reaches :unix_ns, which is :span_ns further. :is_renamed
-- is 1 if the recording's cgroups may have changed.

DELETE FROM counted WHERE :segment_id = 0;
DELETE FROM new_segments;
DELETE FROM new_intervals;
DELETE FROM new_waits;
DELETE FROM new_totals;
DELETE FROM owner_paths;

-- A whole one is read through its sums.
INSERT INTO new_segments
SELECT segment_id, is_summed AND segment_id != :segment_id FROM _segment
WHERE recording_id = :recording_id AND segment_id >= :segment_id;

INSERT INTO new_intervals
SELECT i.segment_id, i.kind, i.first_row, i.last_row
FROM new_segments AS g
CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
LEFT JOIN counted AS c ON i.kind = c.kind
WHERE NOT g.is_whole AND i.first_row > coalesce(c.last, 0);

-- CPU time is counted if it can be, and else sampled.
WITH clock AS MATERIALIZED (
    SELECT min(counter_key) AS counter_key FROM counters
    WHERE recording_id = :recording_id AND event IN ('cpu-clock', 'task-clock')
),

amounts AS (
    SELECT s.owner_key, s.value
    FROM new_segments AS g CROSS JOIN _count_sum AS s ON g.segment_id = s.segment_id
    WHERE g.is_whole AND s.counter_key = (SELECT counter_key FROM clock)
    UNION ALL
    SELECT n.owner_key, n.value
    FROM new_intervals AS i
    CROSS JOIN _count_value AS n ON i.segment_id = n.segment_id AND i.first_row = n.first_row
    WHERE i.kind = 'count' AND n.counter_key = (SELECT counter_key FROM clock)
    UNION ALL
    SELECT c.owner_key, coalesce(s.period, c.usual_period)
    FROM clock AS k
    CROSS JOIN _run AS r
    CROSS JOIN _sample AS s
    CROSS JOIN _context AS c ON s.context_id = c.context_id
    WHERE
        k.counter_key IS NULL AND r.recording_id = :recording_id
        AND s.sample_id > coalesce(
            (SELECT last FROM counted WHERE kind = 'sample'), r.first_sample_id - 1
        )
        AND c.event_key = (
            SELECT min(event_key) FROM events
            WHERE recording_id = :recording_id AND name GLOB '*-clock*'
        )
)

INSERT INTO new_totals
SELECT 'cpu', owner_key, '', saturating_sum(value), NULL FROM amounts GROUP BY owner_key;

INSERT INTO new_waits
SELECT s.owner_key, s.cause, s.other_key, s.wait_ns
FROM new_segments AS g CROSS JOIN _wait_sum AS s ON g.segment_id = s.segment_id
WHERE g.is_whole
UNION ALL
SELECT w.owner_key, w.cause, w.other_key, w.wait_ns
FROM new_intervals AS i
CROSS JOIN _wait_value AS w ON i.segment_id = w.segment_id AND i.first_row = w.first_row
WHERE i.kind = 'wait';

INSERT INTO new_totals
SELECT 'wait', owner_key, ',cause="' || cause || '"', saturating_sum(wait_ns), NULL
FROM new_waits
GROUP BY owner_key, cause;

-- The label is the number of the bucket in metrics_text.sql.
INSERT INTO new_totals
SELECT
    'bucket', owner_key,
    (high_ns > 1 << 16) + (high_ns > 1 << 18) + (high_ns > 1 << 20) + (high_ns > 1 << 22)
    + (high_ns > 1 << 24) + (high_ns > 1 << 26) + (high_ns > 1 << 28) + (high_ns > 1 << 30)
    AS bucket,
    saturating_sum(count), NULL
FROM (
    SELECT s.owner_key, s.high_ns, s.count
    FROM new_segments AS g CROSS JOIN _wait_bucket_sum AS s ON g.segment_id = s.segment_id
    WHERE g.is_whole
    UNION ALL
    SELECT b.owner_key, b.high_ns, b.count
    FROM new_intervals AS i
    CROSS JOIN _wait_bucket_row AS b ON b.row_id BETWEEN i.first_row AND i.last_row
    WHERE i.kind = 'wait_bucket'
)
GROUP BY owner_key, bucket;

INSERT INTO new_totals
SELECT
    'blocked', c.owner_key,
    ',reason="' || coalesce(k.reason, 'other') || '",idle="' || iif(k.idle, 'true', 'false') || '"'
    AS labels,
    saturating_sum(coalesce(s.period, c.usual_period)), NULL
FROM _run AS r
CROSS JOIN _sleep AS z
CROSS JOIN _sample AS s ON z.sample_id = s.sample_id
CROSS JOIN _context AS c ON s.context_id = c.context_id
LEFT JOIN _stack_wait AS k ON s.stack_id = k.stack_id
WHERE
    r.recording_id = :recording_id AND z.sample_id > coalesce(
        (SELECT last FROM counted WHERE kind = 'sample'), r.first_sample_id - 1
    )
GROUP BY c.owner_key, labels;

INSERT INTO new_totals
SELECT 'oom', k.owner_key, '', count(*), NULL
FROM new_segments AS g
CROSS JOIN _interval AS i ON g.segment_id = i.segment_id AND i.kind = 'oom_kill'
CROSS JOIN _oom_kill_row AS k ON k.row_id BETWEEN i.first_row AND i.last_row
WHERE i.first_row > coalesce((SELECT last FROM counted WHERE kind = 'oom_kill'), 0)
GROUP BY k.owner_key;

INSERT INTO owner_paths
SELECT owner_key, label_text(coalesce(path, label)) FROM _owner
WHERE NOT is_idle AND owner_key IN (SELECT owner_key FROM new_totals);

-- While there is room, new cgroups get series of their own, the busiest first.
INSERT INTO _metric_cgroup
SELECT p.cgroup, '', NULL
FROM new_totals AS t CROSS JOIN owner_paths AS p ON t.owner_key = p.owner_key
WHERE
    t.owner_key IN (
        SELECT owner_key FROM owner_paths WHERE cgroup NOT IN (SELECT cgroup FROM _metric_cgroup)
    )
GROUP BY p.cgroup
ORDER BY max(t.name = 'oom') DESC, total(iif(t.name = 'cpu', t.value, 0)) DESC
LIMIT max(1000 - (SELECT count(*) FROM _metric_cgroup WHERE cgroup != '[other]'), 0);

UPDATE owner_paths SET cgroup = '[other]' WHERE cgroup NOT IN (SELECT cgroup FROM _metric_cgroup);

REPLACE INTO _metric_cgroup
SELECT DISTINCT cgroup, '', :unix_ns FROM owner_paths WHERE cgroup IN ('[other]', '[no cgroup]');

UPDATE _metric_cgroup SET labels = g.labels, seen_unix_ns = g.seen_unix_ns
FROM (
    SELECT
        label_text(coalesce(o.path, o.label)) AS cgroup,
        max(coalesce(r.start_unix_ns + c.removed_ns, :unix_ns)) AS seen_unix_ns,
        coalesce(',namespace="' || label_text(o.namespace) || '"', '')
        || coalesce(',pod="' || label_text(o.pod) || '"', '')
        || coalesce(',container="' || label_text(o.container) || '"', '')
        || coalesce(',unit="' || label_text(o.systemd_unit) || '"', '') AS labels
    FROM recordings AS r
    CROSS JOIN cgroups AS c ON r.recording_id = c.recording_id
    CROSS JOIN _owner AS o ON c.cgroup_uid = o.owner_key
    WHERE
        r.recording_id = :recording_id AND (
            :is_renamed OR EXISTS (SELECT 1 FROM _metric_cgroup WHERE seen_unix_ns IS NULL)
        )
    GROUP BY coalesce(o.path, o.label)
) AS g
WHERE _metric_cgroup.cgroup = g.cgroup;

-- A neighbour is major if it is among a cgroup's three worst, and cost it 1% of the time. The
-- others only add to series that exist.
INSERT INTO new_totals
SELECT
    'neighbour', a.owner_key, ',culprit="' || label_text(coalesce(o.path, o.label)) || '"',
    a.wait_ns,
    a.wait_ns >= :span_ns / 100
    AND row_number() OVER (PARTITION BY a.owner_key ORDER BY a.wait_ns DESC) <= 3
FROM (
    SELECT owner_key, other_key, saturating_sum(wait_ns) AS wait_ns FROM new_waits
    WHERE cause = 'neighbour'
    GROUP BY owner_key, other_key
) AS a
CROSS JOIN _owner AS o ON a.other_key = o.owner_key
WHERE
    a.wait_ns >= :span_ns / 100 OR a.owner_key IN (
        SELECT owner_key FROM owner_paths
        WHERE cgroup IN (SELECT cgroup FROM _metric WHERE name = 'neighbour')
    );

INSERT INTO _metric
SELECT name, cgroup, labels, value, :recording_id, value, seen_unix_ns
FROM (
    SELECT t.name, p.cgroup, t.labels, t.value, iif(t.is_major, :unix_ns, NULL) AS seen_unix_ns
    FROM new_totals AS t CROSS JOIN owner_paths AS p ON t.owner_key = p.owner_key
    WHERE
        t.is_major IS NOT 0 OR EXISTS (
            SELECT 1 FROM _metric AS m
            WHERE m.name = t.name AND m.cgroup = p.cgroup AND m.labels = t.labels
        )
    UNION ALL
    SELECT
        'diagnostic', '', ',name="' || label_text(d.name) || '"', d.count - coalesce(c.last, 0),
        NULL
    FROM diagnostics AS d LEFT JOIN counted AS c ON c.kind = 'diagnostic ' || d.name
    WHERE d.recording_id = :recording_id AND d.name != 'skipped_files'
)
WHERE value > 0
ON CONFLICT (name, cgroup, labels) DO UPDATE SET
    value = value + excluded.value,
    last_part = iif(recording_id = excluded.recording_id, last_part, 0) + excluded.value,
    recording_id = excluded.recording_id,
    seen_unix_ns = coalesce(excluded.seen_unix_ns, seen_unix_ns);

REPLACE INTO counted
SELECT i.kind, max(i.last_row)
FROM new_segments AS g CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
GROUP BY i.kind
UNION ALL
SELECT 'sample', last_sample_id FROM _run WHERE recording_id = :recording_id
UNION ALL
SELECT 'diagnostic ' || name, count FROM diagnostics WHERE recording_id = :recording_id;

-- A dead cgroup's series stay for five minutes. So do those of its five latest major neighbours.
DELETE FROM _metric_cgroup WHERE coalesce(seen_unix_ns, 0) < :unix_ns - 300000000000;

DELETE FROM _metric
WHERE changes() AND cgroup != '' AND cgroup NOT IN (SELECT cgroup FROM _metric_cgroup);

DELETE FROM _metric
WHERE
    name = 'neighbour' AND (cgroup, labels) IN (
        SELECT cgroup, labels
        FROM (
            SELECT
                cgroup, labels, seen_unix_ns,
                row_number() OVER (PARTITION BY cgroup ORDER BY seen_unix_ns DESC) AS place
            FROM _metric
            WHERE name = 'neighbour'
        )
        WHERE place > 5 OR seen_unix_ns < :unix_ns - 300000000000
    );
