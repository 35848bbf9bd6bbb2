-- The samples that the filters leave, of every selected event.
CREATE TEMP VIEW selected_samples AS
SELECT * FROM ranged_samples WHERE event_key IN (SELECT event_key FROM selected_events);
