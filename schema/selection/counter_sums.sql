-- count_rows summed by owner and counter. `value` is NULL if the counter never ran.
CREATE TEMP VIEW counter_sums AS
SELECT s.owner_key, g.bucket, s.counter_key, s.value, s.enabled_ns, s.running_ns
FROM interval_blocks AS g CROSS JOIN _count_sum AS s ON g.segment_id = s.segment_id
WHERE s.owner_key IN (SELECT owner_key FROM selected_owners)
UNION ALL
SELECT owner_key, bucket, counter_key, value, enabled_ns, running_ns
FROM count_rows
WHERE NOT has_sums;
