-- The three kinds of sums that the store keeps by stack, for the main_rows that it has not
-- summed: those at the edges of the window, or all under --frames. Read it through symbol_sums,
-- ending_sums and unnamed_sums. This table has a shortcut in C.
CREATE TEMP TABLE edge_sums (
    kind,  -- symbol, ending or unnamed.
    recording_id INTEGER, owner_key INTEGER,
    id INTEGER,  -- A symbol_id for the first kind, and a binary_id for the others.
    samples, period_sum, stack_period_sum, ending
);

WITH stacks_seen AS MATERIALIZED (
    SELECT recording_id, owner_key, stack_id, sum(samples) AS samples, sum(period) AS period_sum
    FROM main_rows
    WHERE NOT has_all_sums
    GROUP BY stack_id, owner_key, recording_id
)

INSERT INTO edge_sums
SELECT
    'symbol', s.recording_id, s.owner_key,
    coalesce(
        (SELECT k.symbol_id FROM framed_stacks AS k WHERE k.stack_id = s.stack_id),
        (
            SELECT f.symbol_id FROM _stack AS k CROSS JOIN _frame AS f ON k.frame_id = f.frame_id
            WHERE k.stack_id = s.stack_id
        )
    ),
    s.samples, s.period_sum, NULL, NULL
FROM stacks_seen AS s
UNION ALL
SELECT
    'ending', s.recording_id, s.owner_key,
    (
        SELECT y.binary_id
        FROM _stack_list AS l
        CROSS JOIN json_each(l.frames) AS j
        CROSS JOIN _frame AS f ON j.value = f.frame_id
        CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
        WHERE l.stack_id = s.stack_id AND y.binary_id IS NOT NULL
        ORDER BY j.key DESC
    ),
    s.samples, s.period_sum, NULL, k.ending
FROM stacks_seen AS s CROSS JOIN _stack AS k ON s.stack_id = k.stack_id
UNION ALL
SELECT
    'unnamed', s.recording_id, s.owner_key, min(f.binary_id),
    (min(f.depth) = coalesce(k.depth, 0)) * s.samples,
    (min(f.depth) = coalesce(k.depth, 0)) * s.period_sum,
    s.period_sum, NULL
FROM stacks_seen AS s
CROSS JOIN selected_frames AS f ON s.stack_id = f.stack_id
LEFT JOIN framed_stacks AS k ON s.stack_id = k.stack_id
LEFT JOIN binaries AS b ON f.binary_id = b.binary_id
WHERE f.symbol IS NULL
GROUP BY s.stack_id, s.owner_key, s.recording_id, b.dso, b.build_id, b.runtime;
