-- For how long each event was counted in each scope of report_lines: what a rate is taken over.
-- @key scope, event
SELECT scope, event, sum(span_ns) AS span_ns
FROM (
    SELECT DISTINCT s.scope, e.event, r.recording_id, r.span_ns
    FROM (SELECT DISTINCT recording_id, scope FROM report_lines) AS s
    CROSS JOIN counters AS e ON s.recording_id = e.recording_id
    CROSS JOIN selected_recordings AS r ON s.recording_id = r.recording_id
)
GROUP BY scope, event
