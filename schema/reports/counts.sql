-- Counted events per cgroup, with rates and IPC
--
-- One row per cgroup and counted event, the busiest cgroup first. These are exact counts, not
-- samples.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event, unit       the counted event, and its unit: ns or count
--   value             NULL if the counter never ran, which is not 0
--   value_per_second  over the time of the recordings that count the event
--   percent           of the event's selected total
--   ipc               instructions per cycle, on the row of instructions
--   scaled            1 if the counter was multiplexed: the value is scaled up from the part of
--   running_percent   the time that it ran; NULL if it ran all the time
--   method            bpf; or perf, whose value includes descendants that have no row
--
-- @table host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table event value:scaled,counted value_per_second:scaled,as=RATE percent:optional,as=SHARE
-- @table ipc:scaled running_percent:optional,as=RAN method:caption
-- @affects counts cgroups
-- @empty nothing was counted: counts come from cgrec, unless --no-counters is given
WITH sums AS (
    SELECT
        r.line,
        coalesce(r.id_space, 'host ' || r.host) AS scope,
        n.event,
        n.usual_name,
        n.unit,
        min(n.counter_key) AS counter_key,
        max(n.method) AS method,
        sum(n.value) AS value,
        sum(n.enabled_ns) AS enabled_ns,
        sum(n.running_ns) AS running_ns
    FROM count_sums AS n CROSS JOIN report_lines AS r ON n.owner_key = r.owner_key
    GROUP BY r.line, n.event
),

boots AS MATERIALIZED (
    SELECT * FROM recorded_time WHERE is_counted
),

spans AS (
    SELECT id_space AS scope, event, span_ns FROM boots
    UNION ALL
    SELECT 'host ' || host, event, sum(span_ns) FROM boots GROUP BY host, event
),

compared AS (
    SELECT
        *,
        total(value) OVER (PARTITION BY event) AS event_total,
        max(iif(usual_name = 'cycles', value, NULL)) OVER (PARTITION BY line) AS cycles,
        max(iif(usual_name = 'cpu-clock', value, NULL)) OVER (PARTITION BY line) AS cpu_ns,
        max(value) OVER (PARTITION BY line) AS largest
    FROM sums
)

SELECT
    l.*,
    c.event,
    c.unit,
    c.value,
    1e9 * c.value / s.span_ns AS value_per_second,
    100.0 * c.value / c.event_total AS percent,
    iif(c.usual_name = 'instructions', 1.0 * c.value / c.cycles, NULL) AS ipc,
    coalesce(c.value IS NOT NULL AND c.running_ns < c.enabled_ns, 0) AS scaled,
    iif(c.running_ns < c.enabled_ns, 100.0 * c.running_ns / c.enabled_ns, NULL) AS running_percent,
    c.method
FROM filters AS f
CROSS JOIN compared AS c
CROSS JOIN spans AS s ON c.scope = s.scope AND c.event = s.event
CROSS JOIN line_labels AS l ON c.line = l.rowid
WHERE c.event = coalesce(f.event, c.event)
ORDER BY
    iif(f.event IS NULL, coalesce(c.cpu_ns, c.largest), c.value) DESC, l.label, c.line,
    c.counter_key
LIMIT :limit;
