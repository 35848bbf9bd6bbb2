-- One side of `cganalyze diff`: the rate of the main event in each cgroup, by function under
-- :by_symbol. The columns are those of the table that compare.sql reads.
WITH processes AS (
    SELECT cgroup_key, process, max(period_sum)  -- SQLite takes the name from the busiest.
    FROM (
        SELECT cgroup_key, coalesce(process, comm) AS process, sum(period_sum) AS period_sum
        FROM _context
        WHERE NOT is_idle AND event_key IN (SELECT event_key FROM main_events)
        GROUP BY cgroup_key, coalesce(process, comm)
    )
    GROUP BY cgroup_key
),

hosts AS (
    SELECT hostname, sum(span_ns) AS span_ns
    FROM selected_recordings
    WHERE recording_id IN (SELECT recording_id FROM main_events)
    GROUP BY hostname
),

sums AS (
    SELECT owner_key, NULL AS symbol_id, samples, period_sum FROM cgroup_sums WHERE NOT :by_symbol
    UNION ALL
    SELECT owner_key, symbol_id, samples, period_sum FROM symbol_sums WHERE :by_symbol
)

SELECT
    iif(o.cgroup_id IS NOT NULL AND o.path IS NULL, NULL, o.label) AS label,
    iif(g.pod IS NOT NULL AND instr(o.label, g.pod_label) = 1, g.pod_label, NULL) AS pod_label,
    p.process,
    o.is_idle,
    y.name AS symbol,
    b.dso,
    s.samples,
    1e9 * s.period_sum / h.span_ns AS rate
FROM sums AS s
CROSS JOIN owners AS o ON s.owner_key = o.owner_key
CROSS JOIN hosts AS h ON coalesce(o.host, '') = coalesce(h.hostname, '')
LEFT JOIN cgroups AS g ON s.owner_key = g.cgroup_key
LEFT JOIN processes AS p ON s.owner_key = p.cgroup_key
LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
LEFT JOIN binaries AS b ON y.binary_id = b.binary_id;
