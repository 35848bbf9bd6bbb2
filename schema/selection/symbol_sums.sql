-- main_rows summed by owner and by the function that they fell into.
CREATE TEMP VIEW symbol_sums AS
SELECT r.recording_id, s.owner_key, s.symbol_id, s.sample_count AS samples, s.period_sum
FROM main_ranges AS r CROSS JOIN _function_sum AS s ON r.segment_id = s.segment_id
WHERE
    r.has_all_sums
    AND s.event_key IN (SELECT event_key FROM main_events)
    AND s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT recording_id, owner_key, id, samples, period_sum FROM edge_sums WHERE kind = 'symbol';
