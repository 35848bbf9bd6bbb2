-- wait_rows for users' reports. Like selected_samples, it gains no column.
CREATE TEMP VIEW selected_waits AS
SELECT recording_id, cgroup_key, owner_key, cause, other_cgroup_key, start_ns, end_ns, wait_ns
FROM wait_rows;
