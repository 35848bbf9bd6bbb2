-- Cgroups that came or went while recording, and how they ended
--
-- One row per cgroup that was created or removed, became empty or lost a process to the OOM killer,
-- in the order of the first of these events. A time window selects those that have one in it.
--
--   label, cgroup, cgroup_id, host, recording_id
--                     whose line it is, as in `top`
--   created_ns, removed_ns
--                     since the start of the earliest recording; NULL if it was not seen to happen
--   lifetime_ns       between the two
--   created_at, removed_at
--                     the same in UTC, if the recording has a wall-clock time
--   samples, cpu_ns   as in `top`
--   ending            of its main process: exit N, signal N or OOM kill. NULL if it was not seen
--   ended_ns, comm, exit_status, signal, oom_killed
--                     when that process ended, its name, and the parts of `ending`
--   oom_kills         how many of its processes the OOM killer killed
--   memory_bytes      in use when it was last seen before its ending, or at the OOM kill
--   limit_bytes       its own memory limit, or the one that the OOM kill was for
--   symbol            after an OOM kill, the function with the most samples of page-faults
--   oom               the last victim of the OOM killer, and whose limit it was
--
-- @table created_ns removed_ns lifetime_ns samples:optional cpu_ns ending
-- @table memory_bytes:as=MEMORY limit_bytes:optional,as=LIMIT oom:below host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table created_at:optional
-- @affects cgroups
-- @empty no cgroup was seen to be created or removed
WITH listed AS (
    SELECT owner_key FROM cgroup_lives WHERE is_in_window
    UNION
    SELECT owner_key FROM last_exits
    UNION
    SELECT owner_key FROM last_oom_kills
)

SELECT
    o.label,
    o.path AS cgroup,
    o.cgroup_id,
    o.host,
    o.recording_id,
    v.created_ns,
    v.removed_ns,
    v.removed_ns - v.created_ns AS lifetime_ns,
    strftime('%Y-%m-%dT%H:%M:%fZ', v.created_unix, 'unixepoch') AS created_at,
    strftime('%Y-%m-%dT%H:%M:%fZ', v.removed_unix, 'unixepoch') AS removed_at,
    coalesce(t.samples, 0) AS samples,
    t.cpu_ns,
    iif(x.oom_killed, 'OOM kill', coalesce('signal ' || x.signal, 'exit ' || x.exit_status))
    AS ending,
    x.axis_ns AS ended_ns,
    x.comm,
    x.exit_status,
    x.signal,
    x.oom_killed,
    coalesce(k.count, 0) AS oom_kills,
    coalesce(
        iif(x.oom_killed, k.used_bytes, NULL),
        iif(x.owner_key IS NULL, m.memory_bytes, b.memory_bytes), k.used_bytes
    ) AS memory_bytes,
    coalesce(k.limit_bytes, m.limit_bytes) AS limit_bytes,
    f.symbol,
    'the OOM killer killed ' || coalesce(k.comm, 'a process') || ' (' || k.culprit || ')'
    || iif(k.count > 1, printf(', and %,d more before', k.count - 1), '')
    || coalesce('; most page faults were in ' || f.shown_name, '') AS oom
FROM listed AS s
CROSS JOIN owners AS o ON s.owner_key = o.owner_key
LEFT JOIN cgroup_lives AS v ON s.owner_key = v.owner_key
LEFT JOIN owner_totals AS t ON s.owner_key = t.owner_key
LEFT JOIN last_exits AS x ON s.owner_key = x.owner_key
LEFT JOIN last_oom_kills AS k ON s.owner_key = k.owner_key
LEFT JOIN last_memory AS m ON s.owner_key = m.owner_key
LEFT JOIN memory_before_exits AS b ON s.owner_key = b.owner_key
LEFT JOIN faulting_functions AS f ON s.owner_key = f.owner_key
ORDER BY
    coalesce(v.created_ns, v.removed_ns, x.axis_ns, k.axis_ns), o.recording_id, o.cgroup_id
LIMIT :limit;
