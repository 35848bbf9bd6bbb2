-- main_samples summed by stack.
SELECT s.*, k.frames
FROM (
    SELECT stack_id, count(*) AS samples, sum(period) AS period_sum
    FROM main_samples
    GROUP BY stack_id
) AS s CROSS JOIN _stack_list AS k ON s.stack_id = k.stack_id
