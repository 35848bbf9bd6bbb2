-- For how long each event was sampled or counted in each boot: what a rate is taken over. Time
-- that two recordings cover counts once.
CREATE TEMP VIEW recorded_time AS
WITH spans AS (
    SELECT
        r.id_space, e.is_counted, e.event,
        r.offset_ns + r.first_ns AS start_ns,
        r.offset_ns + r.first_ns + r.span_ns AS end_ns
    FROM (
        SELECT recording_id, 0 AS is_counted, name AS event FROM selected_events
        UNION ALL
        SELECT recording_id, 1, event FROM selected_counters
    ) AS e CROSS JOIN selected_recordings AS r ON e.recording_id = r.recording_id
),

continued AS (
    SELECT
        *,
        max(end_ns) OVER (
            PARTITION BY id_space, is_counted, event ORDER BY start_ns
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_until_ns
    FROM spans
)

SELECT
    id_space, is_counted, event,
    (SELECT o.host FROM _owner AS o WHERE o.id_space = continued.id_space) AS host,
    sum(max(end_ns - max(start_ns, coalesce(covered_until_ns, start_ns)), 0)) AS span_ns
FROM continued
GROUP BY id_space, is_counted, event;
