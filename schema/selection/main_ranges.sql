-- The sample_ranges that may hold the main event. Sums know nothing of --frames.
CREATE TEMP VIEW main_ranges AS
SELECT
    rowid AS range_id,
    *,
    is_whole AND (SELECT frames FROM filters) IS NULL AS has_sums,
    -- Only sums by owner are kept for a slice.
    is_whole AND (SELECT frames FROM filters) IS NULL AND slice_id IS NULL AS has_all_sums,
    NOT of_sleeps AND part_id IS NULL AS is_simple  -- Each sample counts wholly, or not at all.
FROM sample_ranges
WHERE of_sleeps = (SELECT name = 'offcpu-time' FROM main_events);
