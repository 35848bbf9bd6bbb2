-- The line of a report that each owner belongs on: its own or, under --by, one for all on its host
-- that share a name. Idle time stays apart, and so do ids without a path, which could be anyone's.
-- @key owner_key
SELECT
    owner_key,
    recording_id,
    host,
    is_idle,
    iif(shared IS NULL, identity, printf('%s/%s/%s', scope, shared, full_id)) AS line,
    iif(shared IS NULL, id_space, scope) AS scope,
    coalesce(shared, label) AS label,
    iif(shared IS NULL, path, NULL) AS cgroup,
    iif(shared IS NULL, cgroup_id, NULL) AS cgroup_id
FROM (
    SELECT
        o.*,
        coalesce(o.host, o.id_space) AS scope,
        -- For want of a name, a label has the beginning of an id, which two might share.
        CASE
            WHEN :by = 'container' AND g.container IS NULL THEN g.container_id
            WHEN :by = 'pod' AND g.pod IS NULL THEN g.pod_uid
        END AS full_id,
        CASE
            WHEN coalesce(:by, 'cgroup') = 'cgroup' THEN NULL
            WHEN o.cgroup_id IS NULL THEN o.label
            WHEN :by = 'host' THEN '[all]'
            WHEN o.path IS NULL THEN NULL
            WHEN :by = 'container' THEN coalesce(g.container_label, '[no container]')
            WHEN :by = 'pod' THEN coalesce(g.pod_label, '[no pod]')
            WHEN :by = 'namespace' THEN coalesce(g.namespace, '[no namespace]')
            WHEN :by = 'unit' THEN coalesce(g.systemd_unit, '[no unit]')
        END AS shared
    FROM owners AS o LEFT JOIN cgroups AS g ON o.owner_key = g.cgroup_key
)
