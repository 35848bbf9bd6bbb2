-- Memory and pressure in the selected time, of all cgroups: a limit may be an ancestor's.
CREATE TEMP VIEW resource_sums AS
SELECT
    s.owner_key, s.used, s.max_limit, s.high_limit, s.swap, s.pgsteal, s.refault_anon,
    s.refault_file, s.pgmajfault, s.high_events, s.max_events, s.oom_kills, s.cpu_some,
    s.memory_some, s.io_some, g.bucket
FROM interval_blocks AS g CROSS JOIN _resource_sum AS s ON g.segment_id = s.segment_id
UNION ALL
SELECT
    r.owner_key, r.used, r.max_limit, r.high_limit, r.swap,
    cast(r.pgsteal * i.reached + 0.5 AS INTEGER) - cast(r.pgsteal * i.skipped + 0.5 AS INTEGER),
    cast(r.refault_anon * i.reached + 0.5 AS INTEGER)
    - cast(r.refault_anon * i.skipped + 0.5 AS INTEGER),
    cast(r.refault_file * i.reached + 0.5 AS INTEGER)
    - cast(r.refault_file * i.skipped + 0.5 AS INTEGER),
    cast(r.pgmajfault * i.reached + 0.5 AS INTEGER)
    - cast(r.pgmajfault * i.skipped + 0.5 AS INTEGER),
    cast(r.high_events * i.reached + 0.5 AS INTEGER)
    - cast(r.high_events * i.skipped + 0.5 AS INTEGER),
    cast(r.max_events * i.reached + 0.5 AS INTEGER)
    - cast(r.max_events * i.skipped + 0.5 AS INTEGER),
    cast(r.oom_kills * i.reached + 0.5 AS INTEGER) - cast(r.oom_kills * i.skipped + 0.5 AS INTEGER),
    cast(r.cpu_some * i.reached + 0.5 AS INTEGER) - cast(r.cpu_some * i.skipped + 0.5 AS INTEGER),
    cast(r.memory_some * i.reached + 0.5 AS INTEGER)
    - cast(r.memory_some * i.skipped + 0.5 AS INTEGER),
    cast(r.io_some * i.reached + 0.5 AS INTEGER) - cast(r.io_some * i.skipped + 0.5 AS INTEGER),
    i.bucket
FROM resource_intervals AS i
CROSS JOIN _resource_row AS r ON r.row_id BETWEEN i.first_row AND i.last_row
WHERE
    i.kind = 'resource'
    AND (i.part_id IS NULL OR (i.part_id, r.owner_key) NOT IN (SELECT * FROM doubled_resources));
