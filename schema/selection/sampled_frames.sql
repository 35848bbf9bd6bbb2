-- The selected frames of each stack of main_rows, with the stack's weight. Several symbols may
-- be one function, as in the processes of one JIT-compiled program: they agree in `identity`.
CREATE TEMP VIEW sampled_frames AS
SELECT
    s.*, f.depth, f.symbol_id, y.shown_name, json_array(y.shown_name, y.dso) AS identity
FROM (
    SELECT stack_id, sum(samples) AS samples, sum(period) AS period_sum
    FROM main_rows
    GROUP BY stack_id
) AS s
CROSS JOIN selected_frames AS f ON s.stack_id = f.stack_id
CROSS JOIN function_names AS y ON f.symbol_id = y.symbol_id;
