-- wait_rows summed by owner, cause and neighbour.
CREATE TEMP VIEW wait_sums AS
SELECT s.owner_key, g.bucket, s.cause, s.other_key, s.wait_ns, s.other_comm
FROM interval_blocks AS g CROSS JOIN _wait_sum AS s ON g.segment_id = s.segment_id
WHERE s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT owner_key, bucket, cause, other_key, wait_ns, other_comm
FROM wait_rows
WHERE NOT has_sums;
