-- What a function calls: report callees FUNCTION
--
-- One row per function that it calls directly, with the samples in that and all below it.
--
--   event, unit, samples, period_sum
--                     the weight, as in `top`
--   percent           of all samples with the function on their stack
--   symbol            the callee; [self] for samples in the function itself
--   dso               the file that holds it
--   function_start    the offset at which a function without a name begins in its file
--
-- @table event:caption percent:bar,as=SHARE samples period_sum symbol:named,as=CALLEE
-- @table dso:optional,as=FILE
-- @rows 100
-- @affects samples symbols stacks
-- @empty no stack has this function; 'cganalyze report symbols' shows how names are spelled
SELECT event, unit, percent, samples, period_sum, symbol, dso, function_start
FROM adjacent_calls
WHERE NOT is_caller
ORDER BY period_sum DESC, symbol, dso, function_start
LIMIT :limit;
