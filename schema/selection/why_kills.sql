-- For each line of a report, its last OOM kill and how many it had.
CREATE TEMP TABLE why_kills AS
SELECT
    r.line, k.owner_key, k.comm, k.limit_key, k.culprit, count(*) AS count,
    max(k.axis_ns) AS axis_ns
FROM selected_oom_kills AS k CROSS JOIN report_lines AS r ON k.owner_key = r.owner_key
GROUP BY r.line;

CREATE UNIQUE INDEX _why_kills_by_line ON why_kills (line);
