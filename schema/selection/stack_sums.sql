-- main_rows summed by owner and stack. No such sums are stored, so this reads every sample.
CREATE TEMP VIEW stack_sums AS
SELECT owner_key, stack_id, sum(samples) AS samples, sum(period) AS period_sum
FROM main_rows
GROUP BY stack_id, owner_key;
