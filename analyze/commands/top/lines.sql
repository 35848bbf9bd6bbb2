-- The rows of `top`. A figure is NULL if it was not recorded.
WITH sums AS MATERIALIZED (
    SELECT
        r.line,
        sum(iif(f.figure = 0, f.value, NULL)) AS cpu_ns,
        sum(iif(f.figure = 1, f.value, NULL)) AS waiting_ns,
        sum(iif(f.figure = 2, f.value, NULL)) AS blocked_ns,
        sum(iif(f.figure = 3, f.value, NULL)) AS memory,
        iif(sum(f.figure = 3) = count(f.ceiling), sum(f.ceiling), NULL) AS memory_limit
    FROM live_figures AS f CROSS JOIN report_lines AS r ON f.owner_key = r.owner_key
    GROUP BY r.line
),

causes AS (
    SELECT
        r.line,
        iif(o.line = r.line, 'self', coalesce(o.label, w.cause)) AS culprit,
        sum(w.wait_ns) AS wait_ns
    FROM wait_sums AS w
    CROSS JOIN report_lines AS r ON w.owner_key = r.owner_key
    LEFT JOIN report_lines AS o ON w.other_key = o.owner_key
    GROUP BY r.line, culprit
),

culprits AS (SELECT line, culprit, max(wait_ns) AS wait_ns FROM causes GROUP BY line)

SELECT
    l.label,
    CASE
        WHEN l.cgroup_id IS NOT NULL THEN '#' || l.cgroup_id
        WHEN l.label NOT GLOB '[[]*' THEN l.label
    END AS selector,
    l.is_idle,
    iif(c.wait_ns > 0.005 * (:to_ns - :from_ns), c.culprit, NULL) AS culprit,
    s.memory_limit,
    coalesce(s.cpu_ns, (SELECT 0 * max(cpu_ns) FROM sums)) AS cpu_ns,
    coalesce(s.waiting_ns, (
        SELECT 0
        FROM selected_segments AS g CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
        WHERE i.kind = 'wait'
    )) AS waiting_ns,
    coalesce(s.blocked_ns, (SELECT 0 FROM selected_events WHERE name = 'offcpu-time')) AS blocked_ns,
    s.memory
FROM sums AS s
CROSS JOIN line_labels AS l ON s.line = l.rowid
LEFT JOIN culprits AS c ON s.line = c.line;
