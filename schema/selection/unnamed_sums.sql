-- main_rows summed by owner and by each file with an unnamed frame on their stack. `samples` and
-- period_sum are of those whose innermost frame it is; stack_period_sum is of all of them.
CREATE TEMP VIEW unnamed_sums AS
SELECT s.owner_key, s.binary_id, s.sample_count AS samples, s.period_sum, s.stack_period_sum
FROM main_ranges AS r CROSS JOIN _unnamed_sum AS s ON r.segment_id = s.segment_id
WHERE
    r.has_all_sums
    AND s.event_key IN (SELECT event_key FROM main_events)
    AND s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT owner_key, id, samples, period_sum, stack_period_sum FROM edge_sums WHERE kind = 'unnamed';
