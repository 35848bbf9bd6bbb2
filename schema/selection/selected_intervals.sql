-- The intervals that reach into the window, each with a range of rows in the table of its kind. One
-- that the window cuts counts in proportion: from the share `skipped` of it to the share `reached`.
-- Round both, as wait_rows does, so that the amounts of adjacent windows add up to the whole.
CREATE TEMP VIEW selected_intervals AS
SELECT
    i.segment_id, i.kind, i.first_row, i.last_row, i.recording_id, g.bucket, g.part_id,
    g.is_whole AS has_sums,  -- If so, interval_blocks has it too.
    max(i.start_ns, g.from_ns) AS start_ns,
    min(i.end_ns, g.to_ns) AS end_ns,
    i.start_ns < g.from_ns OR i.end_ns > g.to_ns AS is_cut,
    1.0 * max(g.from_ns - i.start_ns, 0) / (i.end_ns - i.start_ns) AS skipped,
    1.0 * (min(i.end_ns, g.to_ns) - i.start_ns) / (i.end_ns - i.start_ns) AS reached
FROM selected_segments AS g CROSS JOIN _interval AS i ON g.segment_id = i.segment_id
WHERE i.start_ns < g.to_ns AND (i.end_ns > g.from_ns OR i.start_ns >= g.from_ns);
