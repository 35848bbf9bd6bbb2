-- The why_parts of each row of why_ranking, each with its function and its culprit.
CREATE TEMP TABLE why_blame AS
WITH blamed AS (
    SELECT
        w.rowid AS row_key,
        t.*,
        coalesce(q.culprit, m.culprit) AS limit_text,
        t.state = 'blocked' AND t.reason NOT IN ('disk', 'memory') AS blames_waker,
        CASE t.reason
            WHEN 'quota' THEN q.limit_key
            WHEN 'memory' THEN m.limit_key
            WHEN 'disk' THEN iif(w.hurts, d.rival_key, NULL)  -- Few waits are too little to go by.
            -- To hand work to one's own idle threads is no fault.
            ELSE iif(t.idle, nullif(t.other_key, t.owner_key), t.other_key)
        END AS culprit_key
    FROM why_parts AS t
    CROSS JOIN why_ranking AS w
        ON (t.line, t.state, t.reason) = (w.line, w.state, w.reason)
            AND (t.idle IS 1) = w.idle AND NOT w.is_kill
    LEFT JOIN cpu_quotas AS q ON t.owner_key = q.owner_key AND t.reason = 'quota'
    LEFT JOIN memory_limits AS m ON t.owner_key = m.owner_key AND t.reason = 'memory'
    LEFT JOIN disk_rivals AS d ON t.owner_key = d.owner_key AND t.reason = 'disk'
)

SELECT
    b.row_key, b.owner_key, b.state, b.reason, b.detail, b.time_ns, b.symbol_id,
    (SELECT n.shown_name FROM function_names AS n WHERE n.symbol_id = b.symbol_id) AS function,
    b.culprit_key, b.limit_text,
    iif(b.blames_waker OR b.state = 'waiting', b.other_comm, NULL) AS culprit_comm,
    (
        SELECT n.shown_name FROM function_names AS n
        WHERE n.symbol_id = b.other_symbol_id AND b.blames_waker
    ) AS culprit_function,
    b.inferred OR (b.reason = 'disk' AND b.culprit_key IS NOT NULL) AS inferred
FROM blamed AS b;

CREATE INDEX _why_blame_by_row ON why_blame (row_key, function, time_ns);
