-- The functions next to :symbol on the selected stacks, on both sides. Callers are taken from its
-- outermost frame and callees from its innermost, so that recursion counts a sample once.
WITH wanted AS (
    SELECT frame_id
    FROM _frame
    WHERE symbol_id IN (SELECT symbol_id FROM _symbol WHERE name = :symbol)
),

hits AS (
    SELECT
        s.samples,
        s.period_sum,
        json_extract(s.frames, '$[' || (max(j.key) + 1) || ']') AS caller_id,
        iif(min(j.key), json_extract(s.frames, '$[' || (min(j.key) - 1) || ']'), NULL) AS callee_id
    FROM stack_sums AS s CROSS JOIN json_each(s.frames) AS j
    WHERE j.value IN (SELECT frame_id FROM wanted)
    GROUP BY s.stack_id
),

sides AS (
    SELECT 'caller' AS side, caller_id AS frame_id, samples, period_sum FROM hits
    UNION ALL
    SELECT 'callee', callee_id, samples, period_sum FROM hits
)

SELECT
    s.side,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(s.period_sum) / (SELECT total(period_sum) FROM hits) AS percent,
    sum(s.samples) AS samples,
    sum(s.period_sum) AS period_sum,
    CASE
        WHEN s.frame_id IS NOT NULL THEN y.name
        WHEN s.side = 'caller' THEN '[end of stack]'
        ELSE '[self]'
    END AS symbol,
    b.dso
FROM sides AS s
LEFT JOIN _frame AS f ON s.frame_id = f.frame_id
LEFT JOIN _symbol AS y ON f.symbol_id = y.symbol_id
LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
GROUP BY s.side, symbol, b.dso
