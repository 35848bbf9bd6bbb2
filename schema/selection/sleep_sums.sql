-- selected_sleeps summed by owner, process, stack and waker.
CREATE TEMP VIEW sleep_sums AS
SELECT
    s.owner_key, r.bucket, s.process, s.stack_id, s.waker_key, s.waker_comm, s.waker_stack_id,
    s.sample_count AS samples, s.sleep_ns, s.count, s.max_ns
FROM sample_ranges AS r CROSS JOIN _sleep_sum AS s ON r.segment_id = s.segment_id
WHERE
    r.of_sleeps AND r.is_whole
    AND s.owner_key IN (SELECT owner_key FROM selected_owners)
    AND ((SELECT frames FROM filters) IS NULL OR s.stack_id IN (SELECT stack_id FROM framed_stacks))
UNION ALL
SELECT
    owner_key, bucket, coalesce(process, comm), stack_id, waker_key, waker_comm, waker_stack_id,
    samples, sleep_ns, count, max_ns
FROM selected_sleeps
WHERE NOT has_sums;
