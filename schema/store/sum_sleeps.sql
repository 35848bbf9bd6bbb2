-- Sums the sleeps of :segment_id, which are among :first_sample_id to :last_sample_id.

DELETE FROM _sleep_sum WHERE segment_id = :segment_id;

INSERT INTO _sleep_sum
SELECT
    :segment_id,
    row_number() OVER (),
    c.event_key,
    c.owner_key,
    coalesce(c.process, c.comm),
    s.stack_id,
    z.waker_key,
    z.waker_comm,
    z.waker_stack_id,
    count(*),
    saturating_sum(coalesce(s.period, c.usual_period)),
    saturating_sum(z.count),
    max(z.max_ns)
FROM _sleep AS z
CROSS JOIN _sample AS s ON z.sample_id = s.sample_id
CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE z.sample_id BETWEEN :first_sample_id AND :last_sample_id
GROUP BY
    s.stack_id, c.owner_key, c.event_key, coalesce(c.process, c.comm),
    z.waker_key, z.waker_comm, z.waker_stack_id;

UPDATE _segment
SET
    sleep_start_ns = (
        SELECT min(z.start_ns) FROM _sleep AS z
        WHERE z.sample_id BETWEEN :first_sample_id AND :last_sample_id
    )
WHERE segment_id = :segment_id;
