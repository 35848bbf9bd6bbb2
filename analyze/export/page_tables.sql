-- Members of the page's data. Each query's first column has the member's name, and each row becomes
-- an array. page/data.js describes them.

CREATE TEMP TABLE page_keys (owner_key INTEGER PRIMARY KEY, page_key);

INSERT INTO page_keys
SELECT owner_key, CASE WHEN is_idle THEN -1 WHEN cgroup_id IS NULL THEN 0 ELSE owner_key END
FROM owners;

CREATE TEMP TABLE page_waits AS
SELECT
    w.owner_key, w.cause, w.other_key, min(w.start_ns + r.offset_ns) AS start_ns,
    max(w.end_ns + r.offset_ns) AS end_ns, sum(w.wait_ns) AS wait_ns
FROM wait_rows AS w CROSS JOIN selected_recordings AS r ON w.recording_id = r.recording_id
GROUP BY (w.start_ns + r.offset_ns) / :slice_ns, w.owner_key, w.other_key, w.cause;

SELECT
    recording_id AS recordings, file, r.hostname, kernel, cpus, complete,
    (r.start_unix_ns - offset_ns) / 1000000 AS axis_unix_ms
FROM selected_recordings AS r INNER JOIN recordings USING (recording_id)
ORDER BY recording_id;

SELECT column1 AS filters, column2
FROM (
    VALUES ('--recording', :recording || ''), ('--event', :event), ('--cgroup', :cgroup),
    ('--cgroup-glob', :cgroup_glob), ('--frames', :frames),
    ('--from', (:from_ns / 1e9) || ''), ('--to', (:to_ns / 1e9) || '')
)
WHERE column2 IS NOT NULL AND NOT (:compares AND column1 IN ('--from', '--to'));

SELECT name AS diagnostics, total(count), detail, min(rowid) AS position
FROM diagnostics
WHERE
    recording_id IN (SELECT recording_id FROM selected_recordings)
    AND affects NOT IN ('counts', 'nothing')
GROUP BY name
UNION ALL
SELECT
    'stacks_that_stop_short', sum(short),
    'Their outer callers are missing. ''cganalyze report stacks'' says why.', 0
FROM complete_stacks
HAVING sum(short) > 0.1 * sum(samples)
ORDER BY position;

-- Ancestors come along, because a pod's name is on the cgroup above its containers.
WITH RECURSIVE shown (owner_key) AS (
    SELECT owner_key FROM selected_owners
    UNION
    SELECT other_key FROM page_waits
    UNION
    SELECT o.parent_key FROM shown INNER JOIN _owner AS o USING (owner_key)
)

SELECT owner_key AS cgroups, host, path, nullif(label, path)
FROM shown INNER JOIN _owner USING (owner_key)
WHERE cgroup_id IS NOT NULL;

SELECT page_key AS waits, cause, other_key, start_ns, end_ns, wait_ns
FROM page_waits INNER JOIN page_keys USING (owner_key)
ORDER BY wait_ns DESC
LIMIT 100000;

SELECT count(*) AS "allWaits", total(wait_ns) FROM page_waits;

-- The page's --limit counts frames. With running time alone, `why` would only repeat the flame graph.
UPDATE filters SET "limit" = iif(
    EXISTS (SELECT 1 FROM page_waits) OR EXISTS (SELECT 1 FROM oom_kills)
    OR EXISTS (SELECT 1 FROM selected_recordings INNER JOIN events USING (recording_id) WHERE name = 'offcpu-time'),
    NULL, 0
);

SELECT
    k.page_key AS why, iif(w.is_kill, 'killed', w.state), coalesce(w.detail, w.reason),
    w.time_ns, w.culprit, w.function, w.idle
FROM why_rows AS w INNER JOIN page_keys AS k ON w.line = k.owner_key
WHERE w.percent >= 0.1 OR w.is_kill
ORDER BY w.rowid;
