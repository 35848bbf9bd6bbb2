-- Cgroups that were created or removed while recording
--
-- One row per such cgroup, in the order of the first of these events. A time window selects the
-- cgroups that were created or removed in it.
--
--   label, cgroup, cgroup_id, host, recording_id
--                     whose line it is, as in `top`
--   created_ns, removed_ns
--                     since the start of the earliest recording; NULL if it was not seen to happen
--   lifetime_ns       between the two
--   created_at, removed_at
--                     the same in UTC, if the recording has a wall-clock time
--   samples, cpu_ns   as in `top`
--
-- @table created_ns removed_ns lifetime_ns samples:optional cpu_ns host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table created_at:optional
-- @affects cgroups
-- @empty no cgroup was seen to be created or removed
WITH candidates AS (
    SELECT cgroup_key AS owner_key, 0 AS samples, NULL AS cpu_ns FROM selected_cgroups
    UNION ALL
    SELECT owner_key, samples, cpu_ns FROM owner_totals
),

lives AS (
    SELECT
        max(o.label) AS label,
        max(o.path) AS cgroup,
        o.cgroup_id,
        o.host,
        min(o.recording_id) AS recording_id,
        min(g.created_ns + r.offset_ns) AS created_ns,
        max(g.removed_ns + r.offset_ns) AS removed_ns,
        min(g.created_ns + r.start_unix_ns) / 1e9 AS created_unix,
        max(g.removed_ns + r.start_unix_ns) / 1e9 AS removed_unix,
        sum(t.samples) AS samples,
        sum(t.cpu_ns) AS cpu_ns
    FROM candidates AS t
    CROSS JOIN owners AS o ON t.owner_key = o.owner_key
    CROSS JOIN cgroups AS g ON t.owner_key = g.cgroup_key
    CROSS JOIN selected_recordings AS r ON o.recording_id = r.recording_id
    GROUP BY o.identity
    HAVING
        max(g.created_ns >= r.from_ns AND g.created_ns < r.to_ns)
        OR max(g.removed_ns >= r.from_ns AND g.removed_ns < r.to_ns)
)

SELECT
    label,
    cgroup,
    cgroup_id,
    host,
    recording_id,
    created_ns,
    removed_ns,
    removed_ns - created_ns AS lifetime_ns,
    strftime('%Y-%m-%dT%H:%M:%fZ', created_unix, 'unixepoch') AS created_at,
    strftime('%Y-%m-%dT%H:%M:%fZ', removed_unix, 'unixepoch') AS removed_at,
    samples,
    cpu_ns
FROM lives
ORDER BY coalesce(created_ns, removed_ns), recording_id, cgroup_id
LIMIT :limit;
