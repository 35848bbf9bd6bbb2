-- For each function on the stacks of main_rows, the samples that have it anywhere, and those
-- that have it innermost. It is empty if a call tree is asked for. This table has a shortcut in C.
CREATE TEMP TABLE function_totals (
    symbol_id, total_samples, total_period_sum, own_samples, own_period_sum
);

WITH on_stacks AS (
    SELECT
        f.identity, f.symbol_id, f.samples, f.period_sum,
        min(f.depth) = min(min(f.depth)) OVER (PARTITION BY f.stack_id) AS is_own
    FROM filters AS o CROSS JOIN sampled_frames AS f
    WHERE o.symbol IS NULL AND NOT coalesce(o.tree, 0)
    GROUP BY f.stack_id, f.identity
)

INSERT INTO function_totals
SELECT symbol_id, sum(samples), sum(period_sum), sum(is_own * samples), sum(is_own * period_sum)
FROM on_stacks
GROUP BY identity;
