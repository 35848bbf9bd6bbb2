-- The rows of `report why`, in the order of their rowid: why_ranking with functions and culprits.
CREATE TEMP TABLE why_rows AS
SELECT
    w.line, w.state, w.reason, w.time_ns, w.percent,
    coalesce(w.count, t.count) AS count,
    coalesce(w.max_ns, t.max_ns) AS max_ns,
    coalesce(k.culprit, c.culprit || iif(c.inferred, ' (inferred)', '')) AS culprit,
    (
        SELECT y.name FROM _symbol AS y
        WHERE y.symbol_id = coalesce(p.symbol_id, h.symbol_id, f.symbol_id)
    )
    AS symbol,
    w.idle, w.hurts,
    iif(w.is_kill, 'OOM kill' || coalesce(' of ' || k.comm, ''), p.detail) AS detail,
    (
        SELECT n.shown_name FROM function_names AS n
        WHERE n.symbol_id = coalesce(p.symbol_id, h.symbol_id, f.symbol_id)
    ) AS function,
    (SELECT o.path FROM _owner AS o WHERE o.owner_key = coalesce(k.limit_key, c.culprit_key))
    AS culprit_cgroup,
    c.culprit_comm, c.culprit_symbol, c.inferred IS 1 AS inferred, w.is_kill
FROM why_ranking AS w
LEFT JOIN why_places AS p ON w.rowid = p.row_key
LEFT JOIN why_culprits AS c ON w.rowid = c.row_key
LEFT JOIN why_tails AS t ON w.line = t.line AND w.has_tail
LEFT JOIN hot_functions AS h ON w.line = h.line AND w.state != 'blocked'
LEFT JOIN why_kills AS k ON w.line = k.line AND w.is_kill
LEFT JOIN faulting_functions AS f ON k.owner_key = f.owner_key
ORDER BY w.rowid;
