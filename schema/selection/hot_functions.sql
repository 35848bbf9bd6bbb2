-- For each of running_lines, the program's function that took the most CPU time, with what it
-- called in the kernel, libraries and runtimes. Where no stack leads to the program, the sampled
-- function.
CREATE TEMP TABLE hot_functions (line INTEGER PRIMARY KEY, symbol_id, period_sum);

WITH parts AS (
    SELECT line, symbol_id, period_sum FROM hot_callers
    UNION ALL
    SELECT line, symbol_id, period_sum FROM hot_leaves
    WHERE is_own OR line NOT IN (SELECT line FROM hot_callers)
),

functions AS (
    SELECT p.line, min(p.symbol_id) AS symbol_id, total(p.period_sum) AS period_sum
    FROM parts AS p
    GROUP BY p.line, (SELECT n.shown_name FROM function_names AS n WHERE n.symbol_id = p.symbol_id)
)

INSERT INTO hot_functions SELECT line, symbol_id, max(period_sum) FROM functions GROUP BY line;
