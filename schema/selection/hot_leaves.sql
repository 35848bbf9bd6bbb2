-- The samples of running_lines by the function that they fell into.
CREATE TEMP TABLE hot_leaves AS
SELECT
    r.line, s.symbol_id, total(s.samples) AS samples, total(s.period_sum) AS period_sum,
    (SELECT y.is_own FROM _symbol_layer AS y WHERE y.symbol_id = s.symbol_id) IS 1
    OR (SELECT frames FROM filters) IS NOT NULL AS is_own  -- Its callers may be of another kind.
FROM cpu_event
CROSS JOIN symbol_sums AS s
CROSS JOIN running_lines AS r ON s.owner_key = r.owner_key
WHERE EXISTS (SELECT 1 FROM running_lines)  -- Or else the sums are not read at all.
GROUP BY r.line, s.symbol_id;

CREATE INDEX _hot_leaves_by_line ON hot_leaves (line, symbol_id);
