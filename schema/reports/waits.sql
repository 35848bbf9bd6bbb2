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
--                     that neighbour; [others] stands for many that held the CPU only a little
--   wait_ns           time runnable but not running, summed over threads
--   percent           of all that this cgroup waited
--   other_comms       where the root cgroup held the CPU: the three kernel threads or processes
--                     that did so most, with their shares of the row
--   count, p50_ns, p99_ns, max_ns
--                     the number and the lengths of all this cgroup's waits, whatever their causes
--
-- @table wait_ns:as=WAITED percent:bar,as=SHARE host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP cause
-- @table other_cgroup_id:tiebreak,as=ITS_ID other_label:as=HELD_BY
-- @table p50_ns:as=P50 p99_ns:as=P99 max_ns:optional,as=LONGEST other_comms:below
-- @affects waits cgroups
-- @empty no waits were recorded: record with cgrec --waits
WITH holders AS MATERIALIZED (
    SELECT
        r.line,
        iif(w.other_key IS NOT NULL AND o.line IS NULL, 'self', w.cause) AS line_cause,
        o.line AS other_line,
        w.other_comm,
        sum(w.wait_ns) AS wait_ns
    FROM wait_totals AS w
    CROSS JOIN report_lines AS r ON w.owner_key = r.owner_key
    LEFT JOIN report_lines AS o
        ON w.other_key = o.owner_key
            AND (o.line != r.line OR o.label = '[no ' || (SELECT "by" FROM filters) || ']')
    GROUP BY r.line, o.line, line_cause, w.other_comm
),

lines AS (
    SELECT line, line_cause, other_line, sum(wait_ns) AS wait_ns, count(other_comm) AS nr_comms
    FROM holders
    GROUP BY line, other_line, line_cause
)

SELECT
    l.*,
    w.line_cause AS cause,
    coalesce(o.label, iif(w.line_cause = 'neighbour', '[others]', NULL)) AS other_label,
    o.cgroup AS other_cgroup,
    o.cgroup_id AS other_cgroup_id,
    w.wait_ns,
    100.0 * w.wait_ns / sum(w.wait_ns) OVER (PARTITION BY w.line) AS percent,
    CASE
        WHEN w.nr_comms THEN (
            SELECT
                group_concat(
                    printf('%s %.0f%%', c.other_comm, 100.0 * c.wait_ns / w.wait_ns), ', '
                )
            FROM (
                SELECT h.other_comm, h.wait_ns FROM holders AS h
                WHERE
                    h.line = w.line AND h.other_line IS w.other_line AND h.line_cause = w.line_cause
                    AND h.other_comm IS NOT NULL
                ORDER BY h.wait_ns DESC, h.other_comm
                LIMIT 3
            ) AS c
        )
    END AS other_comms,
    t.count,
    t.p50_ns,
    t.p99_ns,
    t.max_ns
FROM lines AS w
CROSS JOIN line_labels AS l ON w.line = l.rowid
LEFT JOIN line_labels AS o ON w.other_line = o.rowid
LEFT JOIN wait_tails AS t ON w.line = t.line
ORDER BY w.wait_ns DESC, l.label, cause, other_label
LIMIT :limit;
