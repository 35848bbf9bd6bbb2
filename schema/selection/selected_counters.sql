-- The counters of the selected recordings, whatever --event says.
CREATE TEMP TABLE selected_counters (
    counter_key INTEGER PRIMARY KEY, recording_id, id_space, event, unit, method,
    usual_name,  -- One name for an event that has several.
    is_spare     -- 1 if the recording has the event under its usual name too.
);

WITH spelled AS (
    SELECT
        e.*, r.id_space,
        CASE e.event
            WHEN 'task-clock' THEN 'cpu-clock'
            WHEN 'cs' THEN 'context-switches'
            WHEN 'faults' THEN 'page-faults'
            WHEN 'cpu-cycles' THEN 'cycles'
        END AS usual_name
    FROM selected_recordings AS r CROSS JOIN counters AS e ON r.recording_id = e.recording_id
)

INSERT INTO selected_counters
SELECT
    e.counter_key, e.recording_id, e.id_space, e.event, e.unit, e.method,
    coalesce(e.usual_name, e.event),
    -- With AND, SQLite would run the subquery for every counter.
    iif(e.usual_name IS NULL, 0, EXISTS (
        SELECT 1 FROM counters AS u WHERE u.recording_id = e.recording_id AND u.event = e.usual_name
    ))
FROM spelled AS e;
