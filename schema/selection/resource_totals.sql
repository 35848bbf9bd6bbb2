-- resource_sums by owner, with the columns of `report resources`.
CREATE TEMP TABLE resource_totals AS
SELECT
    owner_key,
    max(used) AS peak_bytes,
    max(swap) AS swap_bytes,
    sum(max_events) + coalesce(sum(high_events), 0) AS limit_hits,
    sum(oom_kills) AS oom_kills,
    sum(pgsteal) AS reclaimed_pages,
    sum(refault_file) + coalesce(sum(refault_anon), 0) AS refaults,
    sum(pgmajfault) AS major_faults,
    1000 * sum(cpu_some) AS cpu_pressure_ns,
    1000 * sum(memory_some) AS memory_pressure_ns,
    1000 * sum(io_some) AS io_pressure_ns
FROM resource_sums
GROUP BY owner_key;

CREATE UNIQUE INDEX _resource_totals_by_owner ON resource_totals (owner_key);
