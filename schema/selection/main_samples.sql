-- main_rows for users' reports, with the columns of selected_samples.
CREATE TEMP VIEW main_samples AS
SELECT
    sample_id, recording_id, event_key, cgroup_key, is_idle, owner_key, pid, tid, comm, process,
    context_id, stack_id, cpu, time_ns, axis_ns, period
FROM main_rows;
