-- The main_rows that the store has not summed, by context. This table has a shortcut in C.
CREATE TEMP TABLE edge_contexts (context_id INTEGER, samples, period_sum);

INSERT INTO edge_contexts
SELECT context_id, sum(samples), sum(period)
FROM main_rows
WHERE NOT has_all_sums
GROUP BY context_id;
