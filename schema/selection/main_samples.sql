-- The selected samples of the one event that a report shows.
-- @streamed
SELECT *
FROM selected_samples
WHERE event_key IN (SELECT event_key FROM main_events)
