-- The intervals of resources that are read row by row. One of no length counts whole.
CREATE TEMP VIEW resource_intervals AS
SELECT
    kind, first_row, last_row, recording_id, part_id, bucket,
    coalesce(skipped, 0) AS skipped, coalesce(reached, 1) AS reached
FROM selected_intervals
WHERE NOT has_sums AND kind IN ('resource', 'io');
