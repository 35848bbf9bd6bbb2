-- The samples of offcpu-time that the filters leave, whatever --event says. sleep_ns is the part in
-- the window. `count` shrinks with it, but not below 1; max_ns is of whole sleeps.
CREATE TEMP VIEW selected_sleeps AS
SELECT
    s.*,
    s.period AS sleep_ns,
    max(
        cast(
            z.count * coalesce(1.0 * s.period / coalesce(w.period, c.usual_period), 1) + 0.5
            AS INTEGER
        ),
        min(z.count, s.samples)
    ) AS count,
    z.max_ns, z.waker_key, z.waker_comm, z.waker_stack_id,
    r.is_whole AS has_sums
FROM sample_ranges AS r
CROSS JOIN ranged_samples AS s ON r.rowid = s.range_id
CROSS JOIN _sleep AS z ON s.sample_id = z.sample_id
CROSS JOIN _sample AS w ON s.sample_id = w.sample_id
CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE r.of_sleeps;
