-- The sampled events of the selected recordings: all of them, or the one that --event names.
SELECT *
FROM events
WHERE
    name = coalesce(:event, name)
    AND recording_id IN (SELECT recording_id FROM selected_recordings)
