-- adjacent_functions as `report callers` and `report callees` show them.
CREATE TEMP VIEW adjacent_calls AS
SELECT
    a.is_caller,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * a.period_sum / (SELECT total(period_sum) FROM adjacent_functions WHERE is_caller)
    AS percent,
    a.samples,
    a.period_sum,
    iif(a.symbol_id IS NULL, iif(a.is_caller, '[end of stack]', '[self]'), y.symbol) AS symbol,
    y.dso,
    y.function_start
FROM adjacent_functions AS a LEFT JOIN function_names AS y ON a.symbol_id = y.symbol_id;
