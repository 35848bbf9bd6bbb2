-- Who kept whom waiting for a CPU
--
-- One row per waiting cgroup, cause and neighbour, the longest wait first. The filters select who
-- waited. Under --by, a wait for another cgroup of the same line is `self`, except on a line such
-- as [no pod], whose cgroups have nothing in common.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   cause             quota: its CPU limit was used up; self: its own threads held the CPU;
--                     neighbour: another cgroup did; wakeup: an idle CPU had to wake
--   other_label, other_cgroup, other_cgroup_id
--                     that neighbour
--   wait_ns           time runnable but not running, summed over threads
--   percent           of all that this cgroup waited
--
-- @table wait_ns:as=WAITED percent:bar,as=SHARE host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP cause
-- @table other_cgroup_id:tiebreak,as=ITS_ID other_label:as=HELD_BY
-- @affects waits cgroups
-- @empty no waits were recorded: record with cgrec --waits
WITH pairs AS (
    SELECT owner_key, cause, other_cgroup_key, sum(wait_ns) AS wait_ns
    FROM selected_waits
    GROUP BY owner_key, cause, other_cgroup_key
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    iif(w.other_cgroup_key IS NOT NULL AND o.line IS NULL, 'self', w.cause) AS cause,
    max(o.label) AS other_label,
    max(o.cgroup) AS other_cgroup,
    o.cgroup_id AS other_cgroup_id,
    sum(w.wait_ns) AS wait_ns,
    100.0 * sum(w.wait_ns) / sum(sum(w.wait_ns)) OVER (PARTITION BY l.line) AS percent
FROM pairs AS w
CROSS JOIN report_lines AS l ON w.owner_key = l.owner_key
LEFT JOIN report_lines AS o
    ON w.other_cgroup_key = o.owner_key AND (o.line != l.line OR o.label = '[no ' || :by || ']')
GROUP BY l.line, iif(w.other_cgroup_key IS NOT NULL AND o.line IS NULL, 'self', w.cause), o.line
ORDER BY wait_ns DESC, label, cause, other_label
LIMIT :limit;
