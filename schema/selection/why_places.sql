-- For each row of why_ranking that has them, the function and the detail of most of its time.
CREATE TEMP TABLE why_places (row_key INTEGER PRIMARY KEY, detail, symbol_id, time_ns);

INSERT INTO why_places
SELECT row_key, detail, symbol_id, max(time_ns)
FROM (
    SELECT row_key, detail, min(symbol_id) AS symbol_id, sum(time_ns) AS time_ns
    FROM why_blame
    WHERE state != 'waiting'
    GROUP BY row_key, function, detail
)
GROUP BY row_key;
