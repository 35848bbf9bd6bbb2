-- The time that running_lines spent in the kernel, a library or a runtime, by the program's
-- function that called them. No sums have that, so it is estimated from a bounded number of stacks.
CREATE TEMP TABLE hot_callers AS
WITH RECURSIVE foreign_times AS MATERIALIZED (
    SELECT line, total(samples) AS samples, total(period_sum) AS period_sum
    FROM hot_leaves
    WHERE NOT is_own
    GROUP BY line
),

-- Samples are read in runs of 32. The steps between those vary, or they could follow a loop's
-- phase.
pace AS MATERIALIZED (
    SELECT
        cast(64 * max(
            sum(samples) / 512,
            (SELECT total(last_id - first_id) FROM main_ranges) / (16384 + 49152 / count(*))
        ) AS INTEGER) - 63 AS longest_gap
    FROM foreign_times
    HAVING count(*) > 0
),

runs (range_id, first_id, range_last_id, longest_gap) AS (
    SELECT r.range_id, r.first_id, r.last_id, max(p.longest_gap, 1)
    FROM pace AS p CROSS JOIN main_ranges AS r
    UNION ALL
    SELECT
        range_id, first_id + 32 + (first_id % 65521 * 2654435761 >> 16) % longest_gap,
        range_last_id, longest_gap
    FROM runs
    WHERE first_id < range_last_id
),

-- Most samples are not wanted, and these two tables tell that faster than main_rows does.
probes AS MATERIALIZED (
    SELECT u.range_id, s.sample_id, r.line
    FROM runs AS u
    CROSS JOIN _sample AS s ON s.sample_id BETWEEN u.first_id AND u.first_id + 31
    CROSS JOIN _context AS c ON s.context_id = c.context_id
    CROSS JOIN running_lines AS r ON c.owner_key = r.owner_key
    WHERE c.event_key IN (SELECT event_key FROM main_events)
),

found AS (
    SELECT
        p.line, s.stack_id, v.symbol_id AS leaf_id,
        row_number() OVER (
            PARTITION BY p.line ORDER BY s.sample_id % 65521 * 40503 % 65521
        ) AS place
    FROM probes AS p
    CROSS JOIN main_rows AS s ON p.range_id = s.range_id AND p.sample_id = s.sample_id
    CROSS JOIN _stack AS k ON s.stack_id = k.stack_id
    CROSS JOIN _frame AS f ON k.frame_id = f.frame_id
    CROSS JOIN hot_leaves AS v ON p.line = v.line AND f.symbol_id = v.symbol_id
    WHERE NOT v.is_own
),

chosen AS MATERIALIZED (
    SELECT
        line, count(*) AS samples,
        coalesce((SELECT k.symbol_id FROM _stack_place AS k WHERE k.stack_id = f.stack_id), leaf_id)
        AS symbol_id
    FROM found AS f
    WHERE place <= 16 + 256 / (SELECT count(*) FROM foreign_times)
    GROUP BY line, stack_id
)

SELECT
    c.line, c.symbol_id,
    t.period_sum * c.samples / sum(c.samples) OVER (PARTITION BY c.line) AS period_sum
FROM chosen AS c CROSS JOIN foreign_times AS t ON c.line = t.line;
