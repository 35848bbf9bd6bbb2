-- count_rows for users' reports. Like selected_samples, it gains no column.
CREATE TEMP VIEW selected_counts AS
SELECT
    recording_id, counter_key, event, unit, method, cgroup_key, is_idle, owner_key, enabled_ns,
    running_ns, start_ns, end_ns, value
FROM count_rows;
