-- The options of the command line, in one row. Each is NULL unless it was given.
CREATE TEMP TABLE IF NOT EXISTS filters AS
SELECT
    NULL AS cgroup,
    NULL AS cgroup_glob,
    NULL AS event,
    NULL AS recording,
    NULL AS from_ns,  -- Since the start of the earliest recording, or of the one selected.
    NULL AS to_ns,
    NULL AS frames,
    NULL AS "by",
    NULL AS symbol,
    NULL AS "limit",  -- -1 for all rows.
    NULL AS tree,
    NULL AS min_percent,  -- Of `report calls`, which takes it with --param.
    NULL AS prefers_cpu,  -- No option. If set, a clock or cycles is the default event.
    NULL AS nr_buckets;  -- No option. If set, sums are made for this many stretches of time.
