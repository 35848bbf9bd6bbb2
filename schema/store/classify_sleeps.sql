-- Fills _stack_wait for the new stacks of the sleeps from :first_sample_id to :last_sample_id, and
-- for those of their wakers. The rules are in schema/tables/reasons.sql.
WITH new_stacks AS MATERIALIZED (
    SELECT stack_id
    FROM (
        SELECT s.stack_id
        FROM _sleep AS z CROSS JOIN _sample AS s ON z.sample_id = s.sample_id
        WHERE z.sample_id BETWEEN :first_sample_id AND :last_sample_id
        UNION
        SELECT waker_stack_id FROM _sleep
        WHERE sample_id BETWEEN :first_sample_id AND :last_sample_id
    ) AS used
    WHERE NOT EXISTS (SELECT 1 FROM _stack_wait AS k WHERE k.stack_id = used.stack_id)
),

positions AS MATERIALIZED (
    SELECT k.stack_id, j.key AS depth, f.symbol_id
    FROM new_stacks AS n
    CROSS JOIN _stack_list AS k ON n.stack_id = k.stack_id
    CROSS JOIN json_each(k.frames) AS j
    CROSS JOIN _frame AS f ON j.value = f.frame_id
),

-- Functions are far fewer than their positions in stacks, so each is matched once.
functions AS MATERIALIZED (
    SELECT
        f.symbol_id, f.kind, f.layer,
        (
            SELECT r.rule FROM sleep_reasons AS r
            WHERE r.kind = f.kind AND glob(r.function, f.name) AND glob(r.file, f.dso)
        ) AS rule,
        (
            SELECT r.rule FROM sleep_reasons AS r
            WHERE f.layer = 'libc' AND r.kind = 'interpreter' AND glob(r.function, f.name)
        ) AS interpreter_rule
    FROM _symbol_layer AS f
    WHERE f.symbol_id IN (SELECT symbol_id FROM positions)
),

matches AS (
    SELECT
        p.stack_id,
        min(iif(f.kind = 'python', NULL, f.rule)) AS rule,
        min(f.interpreter_rule) AS interpreter_rule,
        -- The depth is in the upper bits, so that min() finds the innermost frame.
        min(iif(f.kind = 'python', p.depth << 16 | coalesce(f.rule, 65535), NULL)) & 65535
        AS python_rule,
        min(iif(
            f.layer IN ('kernel', 'libc'), NULL,
            p.depth << 1 | (f.layer = 'interpreter' OR f.kind IS 'python')
        )) & 1 AS is_called_by_interpreter
    FROM positions AS p CROSS JOIN functions AS f ON p.symbol_id = f.symbol_id
    GROUP BY p.stack_id
)

INSERT INTO _stack_wait (stack_id, reason, detail, idle, symbol_id)
SELECT
    m.stack_id, coalesce(r.reason, 'other'), r.detail, r.idle,
    (SELECT k.symbol_id FROM _stack_place AS k WHERE k.stack_id = m.stack_id)
FROM matches AS m
LEFT JOIN sleep_reasons AS r
    ON r.rule = min(
        coalesce(m.rule, 65535),
        coalesce(m.python_rule, 65535),
        coalesce(iif(m.python_rule AND m.is_called_by_interpreter, m.interpreter_rule, NULL), 65535)
    );
