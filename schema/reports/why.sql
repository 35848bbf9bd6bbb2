-- Where each cgroup's thread time went, and who is to blame
--
-- One row per cgroup and reason. OOM kills come first, as rows without time. Then comes what hurts,
-- beginning with the cgroup that suffers most. Ordinary work follows. Idle waiting has rows of its
-- own, which come last.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   state             running, waiting (for a CPU) or blocked
--   reason            running: cpu, or memory for reclaim
--                     waiting: quota, neighbour, self or wakeup, as in `waits`
--                     blocked: disk, memory, lock, pipe, network, poll, timer, child, frozen or
--                     other, by the table sleep_reasons
--   time_ns           summed over threads, so it can exceed the recording's length
--   percent           of all the cgroup's thread time
--   count, max_ns     the number of sleeps, and the longest. A cgroup's largest waiting row has
--                     them for all its waits
--   culprit           the neighbour, the quota, the memory limit, the heaviest other user of the
--                     disk, or the waker with its function
--   symbol            where most of the time was spent: the innermost function outside the C
--                     library and the language's runtime
--   idle              1 if the threads had no work
--   hurts             1 if this held up the cgroup's work noticeably
--   detail            the reason in a few more words
--   function          symbol, or else the file and offset of a function without a name
--   culprit_cgroup, culprit_comm, culprit_symbol
--                     the parts of culprit
--   inferred          1 if the culprit was not seen, but follows from the figures
--   is_kill           1 for OOM kills. `count` has their number, and `symbol` the function with the
--                     most samples of page-faults
--   shown_state, summary
--                     state, reason and detail, as the table shows them
--
-- @table host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING
-- @table label:caption,as=CGROUP shown_state:as=STATE summary:as=REASON time_ns percent:as=SHARE
-- @table count:optional max_ns:optional,as=LONGEST function culprit:spills
-- @rows 30
-- @affects counts offcpu waits resources cgroups why
-- @empty no CPU time, waits or sleeps were recorded: record with cgrec --why
UPDATE filters SET prefers_cpu = 1;

SELECT
    l.*,
    w.state, w.reason, w.time_ns, w.percent, w.count, w.max_ns, w.culprit, w.symbol,
    w.idle, w.hurts, w.detail, w.function, w.culprit_cgroup, w.culprit_comm, w.culprit_symbol,
    w.inferred, w.is_kill,
    CASE WHEN w.is_kill THEN 'killed' WHEN w.idle THEN 'idle' ELSE w.state END AS shown_state,
    CASE
        WHEN w.detail IS NULL THEN w.reason
        WHEN w.idle OR w.is_kill OR instr(w.detail, w.reason) THEN w.detail
        ELSE w.reason || ': ' || w.detail
    END AS summary
FROM why_rows AS w CROSS JOIN line_labels AS l ON w.line = l.rowid
ORDER BY w.rowid
LIMIT :limit;
