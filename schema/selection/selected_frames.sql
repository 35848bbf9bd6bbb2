-- The frames that --frames leaves of each stack. Look stacks up by stack_id.
CREATE TEMP VIEW selected_frames AS
SELECT
    k.stack_id,
    j.key AS depth,  -- In the whole stack, where 0 is the innermost.
    f.frame_id,
    f.inlined,
    y.symbol_id,
    y.binary_id,
    y.name AS symbol,
    y.function_start,
    y.kind
FROM _stack_list AS k
CROSS JOIN json_each(k.frames) AS j
CROSS JOIN _frame AS f ON j.value = f.frame_id
CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
WHERE coalesce(y.kind, 'native') IN (SELECT kind FROM selected_kinds);
