-- thread_times, with the line of the report that each part adds to.
CREATE TEMP TABLE why_parts AS
SELECT r.line, t.*
FROM thread_times AS t CROSS JOIN report_lines AS r ON t.owner_key = r.owner_key
WHERE t.time_ns > 0;
