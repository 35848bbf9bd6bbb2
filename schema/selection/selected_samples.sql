-- The samples that the filters leave, of every selected event. Users' reports read this, so it
-- gains no column: SQLite would prefer that to an alias of the same name.
CREATE TEMP VIEW selected_samples AS
SELECT
    sample_id, recording_id, event_key, cgroup_key, is_idle, owner_key, pid, tid, comm, process,
    context_id, stack_id, cpu, time_ns, axis_ns, period
FROM ranged_samples
WHERE event_key IN (SELECT event_key FROM selected_events);
