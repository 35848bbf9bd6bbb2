-- Functions by their share of the samples, in each cgroup
--
-- One row per cgroup and function in which samples fell. `--by host` ranks functions regardless of
-- cgroup.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit, percent, samples, period_sum
--                     the weight, as in `top`
--   symbol            the function; NULL if it has no name (see `missing`)
--   dso               the file that holds it
--   function_start    the offset at which a function without a name begins in its file
--
-- @table event:caption percent:bar,as=SHARE samples:optional period_sum:optional host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table symbol:named,as=FUNCTION dso:optional,as=FILE
-- @rows 100
-- @affects samples cgroups symbols
-- @empty the recording has no samples
SELECT
    l.*,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * s.period_sum / s.total_period_sum AS percent,
    s.samples,
    s.period_sum,
    y.symbol,
    y.dso,
    y.function_start
FROM line_functions AS s
CROSS JOIN line_labels AS l ON s.line = l.rowid
LEFT JOIN function_names AS y ON s.symbol_id = y.symbol_id
ORDER BY s.period_sum DESC, l.label, y.symbol, y.dso, y.function_start, y.build_id, l.cgroup_id
LIMIT :limit;
