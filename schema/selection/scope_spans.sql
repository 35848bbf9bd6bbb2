-- For how long each scope of report_lines was recorded: what a rate is taken over.
-- @key scope
SELECT scope, sum(span_ns) AS span_ns
FROM (
    SELECT DISTINCT l.scope, r.recording_id, r.span_ns
    FROM report_lines AS l CROSS JOIN selected_recordings AS r ON l.recording_id = r.recording_id
)
GROUP BY scope
