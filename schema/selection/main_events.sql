-- One event, with a row for each recording that has it: the one that --event names, or else the
-- first with samples. The periods of these rows may be added up.
CREATE TEMP TABLE main_events (
    event_key INTEGER PRIMARY KEY, recording_id, event_index, name, unit, sample_count, period_sum
);

INSERT INTO main_events
SELECT *
FROM selected_events
WHERE (name, unit) = (
    SELECT name, unit
    FROM selected_events
    ORDER BY
        sample_count = 0, name = 'offcpu-time',
        (SELECT prefers_cpu FROM filters) IS 1 AND unit != 'ns' AND NOT glob('*cycles*', name),
        event_index, recording_id
    LIMIT 1
);
