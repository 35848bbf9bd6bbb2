-- Cgroups by their share of the samples, with their counts
--
-- One row per cgroup, without those below it; `tree` adds them up.
--
--   label             the short name, else the path, else #id; [idle] for the idle task
--   cgroup            the path; NULL under --by
--   cgroup_id         the kernel's id; NULL under --by
--   is_idle           1 on the line of the idle task
--   host              where it ran
--   recording_id      the first recording that has it
--   event, unit       the sampled event, and the unit of its periods: ns or count
--   percent           its share of the selected period_sum
--   samples           how many it has
--   period_sum        their weight
--   cpu_ns, context_switches, page_faults, cycles, instructions
--                     counted, not sampled; NULL if not counted
--   ipc               instructions per cycle
--   scaled            1 if a count was multiplexed, and so is an estimate
--
-- @table event:caption percent:bar,as=SHARE samples period_sum:optional cpu_ns:scaled,as=CPU
-- @table context_switches:scaled,optional,as=SWITCHES page_faults:scaled,optional,as=FAULTS
-- @table ipc:scaled host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING
-- @table label:as=CGROUP cgroup:optional,distinct,as=PATH
-- @affects samples cgroups counts
-- @empty the recording has neither samples nor counts
SELECT
    l.*,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * sum(t.period_sum) / (SELECT total(period_sum) FROM owner_totals) AS percent,
    sum(t.samples) AS samples,
    sum(t.period_sum) AS period_sum,
    sum(t.cpu_ns) AS cpu_ns,
    sum(t.context_switches) AS context_switches,
    sum(t.page_faults) AS page_faults,
    sum(t.cycles) AS cycles,
    sum(t.instructions) AS instructions,
    1.0 * sum(t.instructions) / sum(t.cycles) AS ipc,
    coalesce(max(t.scaled), 0) AS scaled
FROM owner_totals AS t
CROSS JOIN report_lines AS r ON t.owner_key = r.owner_key
CROSS JOIN line_labels AS l ON r.line = l.rowid
GROUP BY r.line
ORDER BY period_sum DESC, samples DESC, cpu_ns DESC, l.label, l.recording_id, l.cgroup_id
LIMIT :limit;
