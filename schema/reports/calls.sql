-- Functions with all that they call, or a call tree: report calls [FUNCTION]
--
-- Without a function: one row per function on any stack, by its time and that of its callees.
-- Recursion counts a sample once. With a function: the tree of calls below it. With --tree: the
-- tree from the roots of the stacks. A tree leaves out the calls that are under 1% of it, or under
-- --param min_percent=N.
--
--   event, unit       the sampled event, and the unit of its periods
--   total_percent, total_samples, total_period_sum
--                     of the function and all that it calls; see `top`
--   own_percent, own_samples, own_period_sum
--                     of the function alone
--   depth             in the tree; 0 at the top, and in the list
--   symbol            the function; NULL if it has no name
--   dso               the file that holds it
--   function_start    the offset at which a function without a name begins in its file
--
-- @table event:caption total_percent:bar,as=TOTAL own_percent:as=OWN total_samples:as=SAMPLES
-- @table total_period_sum:optional symbol:named,indent,as=FUNCTION dso:optional,as=FILE
-- @optional symbol
-- @rows 100
-- @affects samples symbols stacks
-- @empty the recording has no samples, or no stack has this function
WITH RECURSIVE ranked AS MATERIALIZED (
    SELECT
        n.*,
        printf('%08x', row_number() OVER (ORDER BY n.total_period_sum DESC, y.shown_name, y.dso))
        AS place
    FROM call_nodes AS n CROSS JOIN function_names AS y ON n.symbol_id = y.symbol_id
),

-- In the order of `position`, a node follows its parent, and the heavier sibling comes first.
descent AS (
    SELECT *, 0 AS depth, place AS position FROM ranked WHERE parent_id IS NULL
    UNION ALL
    SELECT r.*, d.depth + 1, d.position || r.place
    FROM descent AS d CROSS JOIN ranked AS r ON d.node_id = r.parent_id
),

nodes AS (  -- Without a tree, each function is a node at the top.
    SELECT *, 0 AS depth, '' AS position FROM function_totals
    UNION ALL
    SELECT symbol_id, total_samples, total_period_sum, own_samples, own_period_sum, depth, position
    FROM descent
),

everything AS MATERIALIZED (
    SELECT total(period_sum) AS period_sum FROM cgroup_sums
)

SELECT
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * n.total_period_sum / (SELECT period_sum FROM everything) AS total_percent,
    n.total_samples,
    n.total_period_sum,
    100.0 * n.own_period_sum / (SELECT period_sum FROM everything) AS own_percent,
    n.own_samples,
    n.own_period_sum,
    n.depth,
    y.symbol,
    y.dso,
    y.function_start
FROM nodes AS n CROSS JOIN function_names AS y ON n.symbol_id = y.symbol_id
ORDER BY n.position, n.total_period_sum DESC, n.own_period_sum, y.symbol, y.dso, y.function_start
LIMIT :limit;
