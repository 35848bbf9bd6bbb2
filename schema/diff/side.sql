-- One side of `cganalyze diff`: the rate of one event in each cgroup, and by function or by stack
-- if :detail says so. The columns are those of the table that compare.sql reads.
WITH processes AS (
    SELECT owner_key, process, max(period_sum)  -- SQLite takes the name from the busiest.
    FROM (
        SELECT owner_key, process, sum(period_sum) AS period_sum
        FROM process_sums
        GROUP BY owner_key, process
    )
    GROUP BY owner_key
),

hosts AS (
    SELECT coalesce(host, '') AS host, sum(span_ns) AS span_ns
    FROM recorded_time
    WHERE event = :event AND is_counted = :is_counted
    GROUP BY host
),

sums AS (
    SELECT
        n.owner_key, NULL AS symbol_id, NULL AS stack_id, 0 AS samples, sum(n.value) AS period_sum
    FROM counter_sums AS n CROSS JOIN selected_counters AS e ON n.counter_key = e.counter_key
    WHERE :is_counted AND e.event = :event
    GROUP BY n.owner_key
    UNION ALL
    SELECT owner_key, NULL, NULL, sum(samples), sum(period_sum)
    FROM cgroup_sums
    WHERE :detail = 'cgroup' AND NOT :is_counted
    GROUP BY owner_key
    UNION ALL
    SELECT owner_key, symbol_id, NULL, sum(samples), sum(period_sum)
    FROM symbol_sums
    WHERE :detail = 'symbol' AND :event != 'offcpu-time'
    GROUP BY owner_key, symbol_id
    UNION ALL
    -- Nearly every sleep ends in the same few functions of the C library, so take their caller.
    SELECT
        s.owner_key,
        (
            SELECT coalesce(p.symbol_id, p.kernel_symbol_id) FROM sleep_places AS p
            WHERE p.stack_id = s.stack_id
        ),
        s.stack_id, s.samples, s.period_sum
    FROM stack_sums AS s
    WHERE :detail = 'symbol' AND :event = 'offcpu-time'
    UNION ALL
    SELECT owner_key, NULL, stack_id, samples, period_sum FROM stack_sums WHERE :detail = 'stack'
)

SELECT
    :event AS event,
    :unit AS unit,
    :is_counted OR :event = 'offcpu-time' AS is_exact,
    iif(o.cgroup_id IS NOT NULL AND o.path IS NULL, NULL, o.label) AS label,
    iif(o.pod IS NOT NULL AND instr(o.label, o.pod_label) = 1, o.pod_label, NULL) AS pod_label,
    iif(o.is_idle, NULL, p.process) AS process,
    o.is_idle,
    y.name AS symbol,
    b.dso,
    y.function_start,
    (
        SELECT group_concat(n.shown_name, char(10))
        FROM selected_frames AS f CROSS JOIN function_names AS n ON f.symbol_id = n.symbol_id
        WHERE :detail = 'stack' AND f.stack_id = s.stack_id
    ) AS stack,
    w.reason,
    coalesce(w.idle, 0) AS waits_for_work,
    s.samples,
    1e9 * s.period_sum / h.span_ns AS rate,
    h.span_ns
FROM sums AS s
CROSS JOIN _owner AS o ON s.owner_key = o.owner_key
CROSS JOIN hosts AS h ON coalesce(o.host, '') = h.host
LEFT JOIN processes AS p ON s.owner_key = p.owner_key
LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
LEFT JOIN _stack_wait AS w ON :event = 'offcpu-time' AND s.stack_id = w.stack_id
WHERE s.period_sum IS NOT NULL;
