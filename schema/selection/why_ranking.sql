-- The rows of `report why` that --limit leaves, in the order of their rowid, before functions and
-- culprits are looked up. `line` joins line_labels. Without --by, it is the owner_key.
--
-- A row hurts if it held up work for a tenth as long as the cgroup's work or its worst row took,
-- and for 1% of the selected time or 100 ms.
CREATE TEMP TABLE why_ranking AS
WITH sums AS MATERIALIZED (
    SELECT
        s.*,
        min(b.span_ns / 100, 1e8) AS least_ns,
        -- A pool of readers may be all but idle, so it weighs no more than one thread.
        CASE
            WHEN s.state = 'running' THEN s.time_ns
            WHEN s.reason IN ('pipe', 'network') AND NOT s.idle THEN min(s.time_ns, b.span_ns)
        END AS work_ns
    FROM (
        SELECT
            line, state, reason, idle IS 1 AS idle, sum(time_ns) AS time_ns, sum(count) AS count,
            max(max_ns) AS max_ns, total(iif(idle = 0, time_ns, 0)) AS harm_ns
        FROM why_parts
        GROUP BY line, state, reason, idle IS 1
    ) AS s
    CROSS JOIN owners AS o ON s.line = o.owner_key
    CROSS JOIN boot_spans AS b ON o.id_space = b.id_space
),

lines AS MATERIALIZED (
    SELECT
        line, total(time_ns) AS time_ns, total(harm_ns) AS harm_ns,
        max(max(coalesce(work_ns, 0), harm_ns)) AS most_ns,
        max(iif(state = 'waiting', time_ns, NULL)) AS longest_wait_ns
    FROM sums
    GROUP BY line
),

weighed AS (
    SELECT
        s.line, s.state, s.reason, s.idle, 0 AS is_kill, s.time_ns, s.count, s.max_ns,
        100.0 * s.time_ns / l.time_ns AS percent,
        s.harm_ns > s.least_ns AND s.harm_ns >= l.most_ns / 10 AS hurts,
        s.state = 'waiting' AND s.time_ns = l.longest_wait_ns AS has_tail,
        s.state = 'running' OR coalesce(s.work_ns, 0) > l.most_ns / 10 AS is_work,
        s.harm_ns, l.harm_ns AS line_harm_ns
    FROM sums AS s CROSS JOIN lines AS l ON s.line = l.line
    UNION ALL
    SELECT line, 'blocked', 'memory', 0, 1, 0, count, NULL, 0.0, 1, 0, 0, count, 0
    FROM why_kills
)

SELECT
    w.line, w.state, w.reason, w.idle, w.is_kill, w.time_ns, w.count, w.max_ns, w.percent, w.hurts,
    w.has_tail
FROM weighed AS w CROSS JOIN line_labels AS l ON w.line = l.rowid
ORDER BY
    w.is_kill DESC, w.hurts DESC, w.idle, w.is_work OR w.hurts DESC,
    iif(w.hurts, w.line_harm_ns, 0) DESC, iif(w.hurts, w.harm_ns, w.time_ns) DESC,
    l.label, w.state, w.reason
LIMIT coalesce((SELECT "limit" FROM filters), -1);

CREATE INDEX _why_ranking_by_line ON why_ranking (line, state, reason);
