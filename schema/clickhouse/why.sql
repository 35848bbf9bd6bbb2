-- Where the thread time of the fleet's cgroups went: one row per boot, cgroup and reason. OOM kills
-- come first, then what held up work, then running and unexplained time, and idle waiting last.
--
-- Columns are named as in `cganalyze report why`. The culprit is the neighbour or the waker of most
-- of the time. For a quota, reclaim or a disk, run that report on the host's recording.
--
-- The values after WITH choose the time and the cgroup (with those below it).
SELECT
    host,
    max(part_label) AS label,
    max(path) AS cgroup,
    state,
    reason,
    sumIf(part_ns, NOT is_kill) AS time_ns,
    max(longest_ns) AS max_ns,
    argMaxIf(part_culprit, part_ns, part_culprit != '') AS culprit,
    argMax(part_culprit_symbol, if(part_culprit = '', 0, part_ns)) AS culprit_symbol,
    argMax(part_symbol, part_ns) AS symbol,
    idle,
    is_kill
FROM (
    WITH
        toDateTime(0) AS since,
        toDateTime('2100-01-01 00:00:00') AS until,
        '/' AS below
    SELECT
        host,
        if(boot_id = '', recording, boot_id) AS boot,
        cgroup_id,
        multiIf(kind = 'count', 'running', kind = 'wait', 'waiting', 'blocked') AS state,
        if(kind = 'count', 'cpu', stack[1]) AS reason,
        is_idle AS idle,
        kind = 'oom_kill' AS is_kill,
        if(kind = 'sleep' AND reason IN ('disk', 'memory'), '', stack[3]) AS part_culprit,
        if(part_culprit = '', '', stack[4]) AS part_culprit_symbol,
        symbol AS part_symbol,
        max(cgroup_label) AS part_label,
        max(cgroup) AS path,
        sum(weight) AS part_ns,
        maxIf(duration_ns, kind = 'sleep') AS longest_ns
    FROM cgrec.profile FINAL
    WHERE
        (
            kind IN ('wait', 'sleep', 'oom_kill')
            OR (kind = 'count' AND event = 'cpu-clock' AND NOT is_idle)
        )
        AND time >= since AND time < until
        AND (below = '/' OR startsWith(concat(cgroup, '/'), concat(below, '/')))
    GROUP BY
        host, boot, cgroup_id, state, reason, idle, is_kill,
        part_culprit, part_culprit_symbol, part_symbol
)
GROUP BY host, boot, cgroup_id, state, reason, idle, is_kill
ORDER BY
    is_kill DESC, idle ASC, reason IN ('cpu', 'wakeup', 'other') ASC, time_ns DESC,
    label ASC, host ASC
LIMIT 100;
