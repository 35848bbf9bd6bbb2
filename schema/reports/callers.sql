-- Who calls a function: report callers FUNCTION
--
-- One row per direct caller, with the samples in the function and all that it calls.
--
--   event, unit, samples, period_sum
--                     the weight, as in `top`
--   percent           of all samples with the function on their stack
--   symbol            the caller; [end of stack] where the stack shows none
--   dso               the file that holds it
--   function_start    the offset at which a function without a name begins in its file
--
-- @table event:caption percent:bar,as=SHARE samples period_sum symbol:named,as=CALLER
-- @table dso:optional,as=FILE
-- @rows 100
-- @affects samples symbols stacks
-- @empty no stack has this function; 'cganalyze report symbols' shows how names are spelled
SELECT event, unit, percent, samples, period_sum, symbol, dso, function_start
FROM adjacent_calls
WHERE is_caller
ORDER BY period_sum DESC, symbol, dso, function_start
LIMIT :limit;
