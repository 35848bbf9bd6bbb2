-- For each cgroup of memory_limits, the share of its running time that it spent reclaiming memory.
CREATE TEMP TABLE reclaim_shares (owner_key INTEGER PRIMARY KEY, share);

WITH sampled AS MATERIALIZED (
    SELECT s.owner_key, s.stack_id, total(s.period) AS period_sum
    FROM (SELECT 1 FROM memory_limits LIMIT 1) AS gate CROSS JOIN main_rows AS s
    WHERE s.owner_key IN (SELECT owner_key FROM memory_limits) AND (SELECT 1 FROM cpu_event)
    GROUP BY s.owner_key, s.stack_id
),

positions AS MATERIALIZED (
    SELECT k.stack_id, j.value AS frame_id
    FROM _stack_list AS k CROSS JOIN json_each(k.frames) AS j
    WHERE k.stack_id IN (SELECT stack_id FROM sampled)
),

reclaiming AS (
    SELECT f.frame_id
    FROM _frame AS f CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    WHERE
        f.frame_id IN (SELECT frame_id FROM positions) AND y.kind = 'kernel' AND EXISTS (
            SELECT 1 FROM sleep_reasons AS r WHERE r.detail = 'reclaim' AND glob(r.function, y.name)
        )
)

INSERT INTO reclaim_shares
SELECT
    owner_key,
    total(period_sum) FILTER (WHERE stack_id IN (
        SELECT stack_id FROM positions WHERE frame_id IN (SELECT frame_id FROM reclaiming)
    )) / total(period_sum)
FROM sampled
GROUP BY owner_key;
