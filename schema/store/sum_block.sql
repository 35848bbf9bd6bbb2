-- Gives :block_id its times, and the sums of its segments' samples and counts.

UPDATE _segment
SET (unix_start_ns, unix_end_ns) = (
    SELECT min(s.unix_start_ns), max(s.unix_end_ns) FROM _segment AS s WHERE s.parent_id = :block_id
)
WHERE segment_id = :block_id;

INSERT INTO _owner_sum
SELECT
    :block_id,
    row_number() OVER (),
    min(s.event_key),
    s.owner_key,
    sum(s.sample_count),
    saturating_sum(s.period_sum)
FROM _segment AS g
CROSS JOIN _owner_sum AS s ON g.segment_id = s.segment_id
CROSS JOIN events AS e ON s.event_key = e.event_key
WHERE g.parent_id = :block_id
GROUP BY s.owner_key, e.name, e.unit;

INSERT INTO _count_sum
SELECT
    :block_id,
    row_number() OVER (),
    min(s.counter_key),
    s.owner_key,
    saturating_sum(s.value),
    saturating_sum(s.enabled_ns),
    saturating_sum(s.running_ns)
FROM _segment AS g
CROSS JOIN _count_sum AS s ON g.segment_id = s.segment_id
CROSS JOIN counters AS e ON s.counter_key = e.counter_key
WHERE g.parent_id = :block_id
GROUP BY s.owner_key, e.event, e.unit, e.method;
