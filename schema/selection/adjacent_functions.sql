-- The functions next to the one that the command line names, with their samples. The caller is that
-- of its outermost frame and the callee that of its innermost, so that recursion counts a sample
-- once. symbol_id is NULL where there is none. This table has a shortcut in C.
CREATE TEMP TABLE adjacent_functions (is_caller, symbol_id, samples, period_sum);

WITH hits AS MATERIALIZED (
    SELECT stack_id, samples, period_sum, min(depth) AS innermost, max(depth) AS outermost
    FROM sampled_frames
    WHERE shown_name = (SELECT symbol FROM filters)
    GROUP BY stack_id
),

sides AS (
    SELECT
        1 AS is_caller, h.samples, h.period_sum,
        (
            SELECT f.symbol_id FROM selected_frames AS f
            WHERE f.stack_id = h.stack_id AND f.depth > h.outermost ORDER BY f.depth
        ) AS symbol_id
    FROM hits AS h
    UNION ALL
    SELECT
        0, h.samples, h.period_sum,
        (
            SELECT f.symbol_id FROM selected_frames AS f
            WHERE f.stack_id = h.stack_id AND f.depth < h.innermost ORDER BY f.depth DESC
        )
    FROM hits AS h
)

INSERT INTO adjacent_functions
SELECT s.is_caller, s.symbol_id, sum(s.samples), sum(s.period_sum)
FROM sides AS s LEFT JOIN function_names AS y ON s.symbol_id = y.symbol_id
GROUP BY s.is_caller, y.shown_name, y.dso;
