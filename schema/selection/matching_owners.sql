-- The owners that --cgroup and --cgroup-glob match, at any time. Each may be NULL.
CREATE TEMP VIEW matching_owners AS
SELECT o.*
FROM filters AS f CROSS JOIN _owner AS o
WHERE
    o.cgroup_id IS NOT NULL
    AND (f.cgroup_glob IS NULL OR glob(f.cgroup_glob, o.path) OR glob(f.cgroup_glob, o.label))
    AND (
        f.cgroup IS NULL OR f.cgroup = '/'
        OR instr(o.path || '/', '/' || ltrim(f.cgroup, '/') || '/') = 1
        OR f.cgroup IN (
            o.label, o.container_label, o.container, o.container_id, o.pod_label, o.pod, o.pod_uid,
            o.namespace, o.systemd_unit, '#' || o.cgroup_id
        )
    );
