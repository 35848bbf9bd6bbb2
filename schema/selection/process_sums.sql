-- main_rows summed by owner and thread.
CREATE TEMP VIEW process_sums AS
SELECT
    c.owner_key, c.pid, c.tid, coalesce(c.process, c.comm) AS process,
    c.sample_count AS samples, c.period_sum
FROM main_ranges AS r
CROSS JOIN _segment AS g ON r.segment_id = g.segment_id
CROSS JOIN _context AS c ON c.context_id BETWEEN g.first_context_id AND g.last_context_id
WHERE
    r.has_all_sums
    AND c.sample_count > 0
    AND c.event_key IN (SELECT event_key FROM main_events)
    AND c.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT c.owner_key, c.pid, c.tid, coalesce(c.process, c.comm), e.samples, e.period_sum
FROM edge_contexts AS e CROSS JOIN _context AS c ON e.context_id = c.context_id;
