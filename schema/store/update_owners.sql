-- Gives each cgroup of :recording_id its row in _owner. Those from :first_new_key on are counted as
-- a use; the others were at an earlier commit.
INSERT INTO _owner
SELECT
    g.cgroup_uid, :id_space, nullif(:host, ''), 0, g.cgroup_uid, g.cgroup_id, p.cgroup_uid, g.path,
    g.label, g.systemd_unit, g.container_id, g.container, g.pod_uid, g.pod, g.namespace,
    g.container_label, g.pod_label, 0, g.recording_id, g.recording_id
FROM cgroups AS g LEFT JOIN cgroups AS p ON g.parent_key = p.cgroup_key
WHERE g.recording_id = :recording_id
ON CONFLICT (owner_key) DO UPDATE SET
    parent_key = coalesce(excluded.parent_key, parent_key),
    path = excluded.path,
    label = excluded.label,
    systemd_unit = excluded.systemd_unit,
    container_id = excluded.container_id,
    container = excluded.container,
    pod_uid = excluded.pod_uid,
    pod = excluded.pod,
    namespace = excluded.namespace,
    container_label = excluded.container_label,
    pod_label = excluded.pod_label
-- A file that ends before the names of a container have come does not take them away.
WHERE
    excluded.path IS NOT NULL
    AND (excluded.container IS NOT NULL OR container IS NULL)
    AND (excluded.pod IS NOT NULL OR pod IS NULL)
    -- Nor does one from inside a cgroup namespace shorten a path.
    AND (NOT :has_partial_paths OR coalesce(path, excluded.path) = excluded.path)
    -- The other columns follow from these, which seldom change in a series.
    AND (
        excluded.parent_key IS NOT parent_key OR excluded.path IS NOT path
        OR excluded.label != label OR excluded.container IS NOT container
        OR excluded.pod_uid IS NOT pod_uid OR excluded.pod_label IS NOT pod_label
    );

UPDATE _owner SET uses = uses + 1, last_recording_id = :recording_id
WHERE owner_key IN (SELECT cgroup_uid FROM cgroups WHERE cgroup_key >= :first_new_key);
