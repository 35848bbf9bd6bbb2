-- Files whose functions have no names, and what to install or pass
--
-- One row per file that has an unnamed frame on a selected stack.
--
--   event, unit       the sampled event, and the unit of its periods
--   percent, samples, period_sum
--                     of the samples that fell into an unnamed function of the file
--   stack_percent     of the samples with such a function anywhere on their stack
--   dso, build_id     the file; NULL for addresses at which nothing was mapped
--   remedy            why there are no names, and how to get them
--
-- @table event:caption percent:bar,as=SHARE samples stack_percent:as=ON_STACKS dso:named,as=FILE
-- @table build_id:optional remedy:below
-- @affects samples
-- @empty no selected sample has an unnamed frame
WITH unnamed AS (
    SELECT s.samples, s.period_sum, b.dso, b.build_id, b.remedy, min(j.key) = 0 AS is_innermost
    FROM stack_sums AS s
    CROSS JOIN json_each(s.frames) AS j
    CROSS JOIN _frame AS f ON j.value = f.frame_id
    CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
    LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
    WHERE y.name IS NULL
    GROUP BY s.stack_id, b.dso, b.build_id
)

SELECT
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(is_innermost * period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS percent,
    sum(is_innermost * samples) AS samples,
    sum(is_innermost * period_sum) AS period_sum,
    100.0 * sum(period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS stack_percent,
    dso,
    build_id,
    iif(
        dso IS NULL,
        'nothing was mapped there; without frame pointers, record with --call-graph dwarf',
        max(remedy)
    ) AS remedy
FROM unnamed
GROUP BY dso, build_id
ORDER BY percent DESC, stack_percent DESC, dso
LIMIT :limit;
