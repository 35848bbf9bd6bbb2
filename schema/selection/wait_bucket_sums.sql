-- The histogram of the waits that the filters leave. max_ns is of whole intervals.
CREATE TEMP VIEW wait_bucket_sums AS
SELECT s.owner_key, g.bucket, s.low_ns, s.high_ns, s.count, s.max_ns
FROM interval_blocks AS g CROSS JOIN _wait_bucket_sum AS s ON g.segment_id = s.segment_id
WHERE s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT
    h.owner_key, i.bucket, h.low_ns, h.high_ns,
    iif(
        i.is_cut,
        cast(h.count * i.reached + 0.5 AS INTEGER) - cast(h.count * i.skipped + 0.5 AS INTEGER),
        h.count
    ),
    h.max_ns
FROM selected_intervals AS i
CROSS JOIN _wait_bucket_row AS h ON h.row_id BETWEEN i.first_row AND i.last_row
WHERE
    i.kind = 'wait_bucket' AND NOT i.has_sums
    AND h.owner_key IN (SELECT owner_key FROM selected_owners)
    AND (i.part_id IS NULL OR NOT EXISTS (
        SELECT 1 FROM duplicates AS d
        WHERE (d.part_id, d.kind, d.owner_key) = (i.part_id, i.kind, h.owner_key)
    ));
