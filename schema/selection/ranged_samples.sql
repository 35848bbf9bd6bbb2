-- The rows of sample_ranges that all filters but --event leave. A sleep counts with the share of it
-- that lies in the window, and a sum of short sleeps is spread evenly over its interval. Shares are
-- rounded from the start of the sleep, so that those of adjacent windows add up to the whole.
CREATE TEMP VIEW ranged_samples AS
SELECT
    s.sample_id,
    c.recording_id,
    c.event_key,
    c.cgroup_key,
    c.is_idle,
    c.owner_key,
    c.pid,
    c.tid,
    c.comm,
    c.process,
    s.context_id,
    s.stack_id,
    s.cpu,
    s.time_ns,  -- For a sleep, its end, which may lie after the window.
    s.time_ns + r.offset_ns AS axis_ns,
    -- The part of a sleep that lies in the window. NULL for other samples.
    max(z.start_ns, r.from_ns) + r.offset_ns AS sleep_from_axis_ns,
    iif(r.of_sleeps, min(s.time_ns, r.to_ns) + r.offset_ns, NULL) AS sleep_to_axis_ns,
    CASE
        WHEN r.is_cut AND r.of_sleeps AND (z.start_ns < r.from_ns OR s.time_ns > r.to_ns)
            THEN cast(
                1.0 * coalesce(s.period, c.usual_period) * (min(s.time_ns, r.to_ns) - z.start_ns)
                / (s.time_ns - z.start_ns) + 0.5 AS INTEGER
            ) - cast(
                1.0 * coalesce(s.period, c.usual_period) * max(r.from_ns - z.start_ns, 0)
                / (s.time_ns - z.start_ns) + 0.5 AS INTEGER
            )
        ELSE coalesce(s.period, c.usual_period)
    END AS period,
    -- 1, but 0 in the second and later buckets that one sleep reaches into.
    NOT (r.is_cut AND r.of_sleeps) OR r.opens_window OR z.start_ns >= r.from_ns AS samples,
    r.bucket,
    r.rowid AS range_id
FROM sample_ranges AS r
CROSS JOIN _sample AS s ON s.sample_id BETWEEN r.first_id AND r.last_id
LEFT JOIN _sleep AS z ON z.sample_id = iif(r.has_sleeps, s.sample_id, NULL)
CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE
    (NOT r.is_cut OR (s.time_ns >= r.from_ns AND (s.time_ns < r.to_ns OR r.of_sleeps)))
    AND iif(
        r.of_sleeps,
        z.sample_id IS NOT NULL
        AND (
            NOT r.is_cut OR (z.start_ns < r.to_ns AND max(s.time_ns - 1, z.start_ns) >= r.from_ns)
        ),
        z.sample_id IS NULL
    )
    AND ((SELECT frames FROM filters) IS NULL OR s.stack_id IN (SELECT stack_id FROM framed_stacks))
    AND c.owner_key IN (SELECT owner_key FROM selected_owners)
    AND (r.part_id IS NULL OR NOT EXISTS (
        SELECT 1 FROM duplicates AS d
        WHERE
            (d.part_id, d.kind, d.owner_key, d.measure_key)
            = (r.part_id, 'sample', c.owner_key, c.event_key)
            AND (d.pid IS NULL OR d.pid = c.pid)
    ));
