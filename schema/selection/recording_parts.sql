-- The selected time of each recording. It is cut wherever an overlap begins or ends.
CREATE TEMP TABLE recording_parts AS
WITH cuts AS (
    SELECT o.recording_id, o.from_ns AS axis_ns FROM overlaps AS o
    UNION
    SELECT o.recording_id, o.to_ns FROM overlaps AS o
),

starts AS (
    SELECT recording_id, from_ns FROM selected_recordings
    UNION ALL
    SELECT r.recording_id, c.axis_ns - r.offset_ns
    FROM cuts AS c CROSS JOIN selected_recordings AS r ON c.recording_id = r.recording_id
    WHERE c.axis_ns - r.offset_ns > r.from_ns AND c.axis_ns - r.offset_ns < r.to_ns
)

SELECT
    r.recording_id,
    r.offset_ns,
    r.from_ns AS window_from_ns,
    s.from_ns,  -- In the recording's time.
    coalesce(
        (
            SELECT min(c.axis_ns - r.offset_ns) FROM cuts AS c
            WHERE
                c.recording_id = r.recording_id
                AND c.axis_ns - r.offset_ns BETWEEN s.from_ns + 1 AND r.to_ns
        ),
        r.to_ns
    ) AS to_ns,
    EXISTS (SELECT 1 FROM cuts AS c WHERE c.recording_id = r.recording_id) AS is_overlapped
FROM starts AS s CROSS JOIN selected_recordings AS r ON s.recording_id = r.recording_id;
