-- The main_rows that have a stack, summed by owner, by how the stack ends, and by the file of
-- its outermost frame that lies in one.
CREATE TEMP VIEW ending_sums AS
SELECT r.recording_id, s.owner_key, s.ending, s.binary_id, s.sample_count AS samples, s.period_sum
FROM main_ranges AS r CROSS JOIN _ending_sum AS s ON r.segment_id = s.segment_id
WHERE
    r.has_all_sums
    AND s.event_key IN (SELECT event_key FROM main_events)
    AND s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT recording_id, owner_key, ending, id, samples, period_sum
FROM edge_sums
WHERE kind = 'ending';
