-- For each cgroup of selected_oom_kills, the function with the most samples of page-faults.
CREATE TEMP TABLE faulting_functions AS
WITH faults AS MATERIALIZED (
    SELECT event_key, recording_id FROM selected_events
    WHERE
        (glob('*page-faults*', name) OR name IN ('faults', 'minor-faults'))
        AND EXISTS (SELECT 1 FROM selected_oom_kills)
),

sampled AS MATERIALIZED (
    SELECT
        s.owner_key, total(s.period) AS period_sum,
        coalesce(
            (SELECT k.symbol_id FROM framed_stacks AS k WHERE k.stack_id = s.stack_id),
            (SELECT k.symbol_id FROM _stack_place AS k WHERE k.stack_id = s.stack_id)
        ) AS symbol_id
    FROM sample_ranges AS r CROSS JOIN ranged_samples AS s ON r.rowid = s.range_id
    WHERE
        r.recording_id IN (SELECT recording_id FROM faults)
        AND s.event_key IN (SELECT event_key FROM faults)
        AND s.owner_key IN (SELECT owner_key FROM selected_oom_kills)
    GROUP BY s.owner_key, s.stack_id
),

functions AS (
    SELECT s.owner_key, s.symbol_id, n.symbol, n.shown_name, total(s.period_sum) AS period_sum
    FROM sampled AS s CROSS JOIN function_names AS n ON s.symbol_id = n.symbol_id
    GROUP BY s.owner_key, n.shown_name
)

SELECT owner_key, symbol_id, symbol, shown_name, max(period_sum) AS period_sum
FROM functions
GROUP BY owner_key;

CREATE UNIQUE INDEX _faulting_functions_by_owner ON faulting_functions (owner_key);
