-- The selected samples of the one event that a report shows.
CREATE TEMP VIEW main_rows AS
SELECT s.*, r.has_sums, r.has_all_sums, r.is_simple
FROM main_ranges AS r CROSS JOIN ranged_samples AS s ON r.range_id = s.range_id
WHERE s.event_key IN (SELECT event_key FROM main_events);
