-- Files whose functions have no names, and what to install or pass
--
-- One row per file that has an unnamed frame on a selected stack. JIT code has a row per runtime.
--
--   event, unit       the sampled event, and the unit of its periods
--   percent, samples, period_sum
--                     of the samples that fell into an unnamed function of the file
--   stack_percent     of the samples with such a function anywhere on their stack
--   dso, build_id     the file; NULL for addresses at which nothing was mapped
--   remedy            why there are no names, and how to get them
--   runtime           for code that was made at run time, what made it
--
-- @table event:caption percent:bar,as=SHARE samples stack_percent:as=ON_STACKS dso:named,as=FILE
-- @table runtime:optional build_id:optional remedy:below
-- @affects samples
-- @empty no selected sample has an unnamed frame
SELECT
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(s.period_sum) / (SELECT total(period_sum) FROM cgroup_sums) AS percent,
    sum(s.samples) AS samples,
    sum(s.period_sum) AS period_sum,
    100.0 * sum(s.stack_period_sum) / (SELECT total(period_sum) FROM cgroup_sums)
    AS stack_percent,
    b.dso,
    b.build_id,
    iif(
        b.dso IS NULL,
        'nothing was mapped there: the stack was misread, or taken during an exec; '
        || '''cganalyze report stacks'' says how to get whole stacks',
        min(b.remedy)  -- Advice on a missing JIT map sorts before remarks on one that is there.
    ) AS remedy,
    b.runtime
FROM unnamed_sums AS s LEFT JOIN binaries AS b ON s.binary_id = b.binary_id
GROUP BY b.dso, b.build_id, b.runtime
ORDER BY percent DESC, stack_percent DESC, b.dso, b.build_id, b.runtime
LIMIT :limit;
