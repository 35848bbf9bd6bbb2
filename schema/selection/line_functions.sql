-- main_rows summed by the line of a report and by function, without the rows that are too light
-- for --limit. Several symbols may be one function, as in the processes of one JIT-compiled
-- program. This table has a shortcut in C.
CREATE TEMP TABLE line_functions (line, symbol_id, samples, period_sum, total_period_sum);

WITH sums AS (
    SELECT
        r.line, s.symbol_id, sum(s.samples) AS samples, sum(s.period_sum) AS period_sum,
        total(sum(s.period_sum)) OVER () AS total_period_sum,
        rank() OVER (ORDER BY sum(s.period_sum) DESC) AS place
    FROM symbol_sums AS s
    CROSS JOIN report_lines AS r ON s.owner_key = r.owner_key
    LEFT JOIN function_names AS y ON s.symbol_id = y.symbol_id
    GROUP BY r.line, y.symbol, y.function_start, y.dso, y.build_id
)

INSERT INTO line_functions
SELECT s.line, s.symbol_id, s.samples, s.period_sum, s.total_period_sum
FROM sums AS s CROSS JOIN filters AS f
WHERE coalesce(f."limit", -1) < 0 OR s.place <= f."limit";
