-- Whom samples, counts and waits are charged to, by their owner_key: a cgroup or, in each
-- recording, the idle task and whatever came without a cgroup id.
-- @key owner_key
SELECT
    o.*,
    r.hostname AS host,
    r.id_space,
    -- The same for one cgroup in every recording of a boot, and for no other.
    r.id_space || ' ' || coalesce(o.cgroup_id, o.label) AS identity
FROM (
    SELECT
        cgroup_key AS owner_key,
        recording_id,
        0 AS is_idle,
        cgroup_id,
        parent_key,
        path,
        label
    FROM cgroups
    UNION ALL
    SELECT -2 * recording_id, recording_id, 1, NULL, NULL, NULL, '[idle]' FROM recordings
    UNION ALL
    SELECT 1 - 2 * recording_id, recording_id, 0, NULL, NULL, NULL, '[no cgroup]' FROM recordings
) AS o
CROSS JOIN selected_recordings AS r ON o.recording_id = r.recording_id
