-- In one row, the event of a result that can be made from samples or from counts. It is the main
-- event if there is one, else the counted one that --event names, else the first that was counted.
CREATE TEMP TABLE shown_event AS
SELECT name, unit, is_counted
FROM (
    SELECT name, unit, 0 AS is_counted, sample_count = 0 AS is_empty, event_key AS position
    FROM main_events
    UNION ALL
    SELECT event, unit, 1, 0, counter_key
    FROM selected_counters
    WHERE event = coalesce((SELECT event FROM filters), event)
)
ORDER BY is_empty, is_counted, position
LIMIT 1;
