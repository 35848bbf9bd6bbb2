-- Functions by their share of the samples, in each cgroup
--
-- One row per cgroup and function in which samples fell. `--by host` ranks functions regardless of
-- cgroup.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit, percent, samples, period_sum
--                     the weight, as in `top`
--   symbol            the function; NULL for the unnamed rest of a file (see `missing`)
--   dso               the file that holds it
--
-- @table event:caption percent:bar,as=SHARE samples:optional period_sum:optional host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table symbol:named,as=FUNCTION dso:optional,as=FILE
-- @rows 100
-- @affects samples cgroups symbols
-- @empty the recording has no samples
WITH heaviest AS (  -- Sums are stored heaviest first. Unless rows will merge, the first suffice.
    SELECT *
    FROM symbol_sums LIMIT (  -- noqa: PRS
        SELECT iif(count(*) = 1 AND coalesce(:by, :from_ns, :to_ns) IS NULL, :limit, -1)
        FROM main_events
    )
)

SELECT
    max(l.label) AS label,
    max(l.cgroup) AS cgroup,
    l.cgroup_id,
    l.is_idle,
    l.host,
    min(l.recording_id) AS recording_id,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(s.period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS percent,
    sum(s.samples) AS samples,
    sum(s.period_sum) AS period_sum,
    y.name AS symbol,
    b.dso
FROM heaviest AS s
CROSS JOIN report_lines AS l ON s.owner_key = l.owner_key
LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
GROUP BY l.line, y.name, b.dso, b.build_id
ORDER BY period_sum DESC, label, symbol, b.dso
LIMIT :limit;
