-- The rows of `cgroups` that the filters leave: one per cgroup and recording.
CREATE TEMP VIEW selected_cgroups AS
SELECT g.cgroup_key
FROM selected_recordings AS r CROSS JOIN cgroups AS g ON r.recording_id = g.recording_id
WHERE +g.cgroup_uid IN (SELECT owner_key FROM selected_owners);
