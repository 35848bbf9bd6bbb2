-- The cgroups that --cgroup and --cgroup-glob leave.
SELECT cgroup_key
FROM cgroups
WHERE
    recording_id = coalesce(:recording, recording_id)
    AND (:cgroup_glob IS NULL OR glob(:cgroup_glob, path) OR glob(:cgroup_glob, label))
    AND (
        :cgroup IS NULL OR :cgroup = '/'
        OR instr(path || '/', '/' || ltrim(:cgroup, '/') || '/') = 1
        OR :cgroup IN (
            label, container_label, container, container_id, pod_label, pod, namespace,
            systemd_unit, '#' || cgroup_id
        )
    )
