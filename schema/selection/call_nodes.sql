-- If a call tree is asked for, its nodes that have at least min_percent of it. Its top is the
-- outermost frame of the function that the command line names, or else the root of each stack.
-- This table has a shortcut in C.
CREATE TEMP TABLE call_nodes (
    node_id, parent_id, symbol_id, total_samples, total_period_sum, own_samples, own_period_sum
);

WITH frames AS (
    SELECT
        f.*,
        f.depth = min(f.depth) OVER stack AS is_own,
        max(iif(f.shown_name = coalesce(o.symbol, f.shown_name), f.depth, NULL)) OVER stack
        AS top_depth
    FROM filters AS o CROSS JOIN sampled_frames AS f
    WHERE o.symbol IS NOT NULL OR o.tree
    WINDOW stack AS (PARTITION BY f.stack_id)
),

paths AS MATERIALIZED (
    SELECT
        *,
        group_concat(identity, '') OVER down AS node_id,
        group_concat(identity, '') OVER (down ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        AS parent_id
    FROM frames
    WHERE depth <= top_depth
    WINDOW down AS (PARTITION BY stack_id ORDER BY depth DESC)
)

INSERT INTO call_nodes
SELECT
    node_id, parent_id, symbol_id, sum(samples), sum(period_sum), sum(is_own * samples),
    sum(is_own * period_sum)
FROM paths
GROUP BY node_id
HAVING
    sum(period_sum) >= (SELECT total(period_sum) FROM paths WHERE is_own)
    * (SELECT max(coalesce(min_percent, 1), 0.01) FROM filters) / 100;
