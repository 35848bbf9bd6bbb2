-- Whom the selected recordings may charge time to: a cgroup or, in each boot, the idle task and
-- whatever came without a cgroup id.
CREATE TEMP TABLE owners (
    owner_key INTEGER PRIMARY KEY,
    recording_id,  -- The first selected one that has it.
    id_space, host, is_idle, cgroup_uid, cgroup_id, parent_key, path, label
);

-- A few recordings list their cgroups. For many, it is quicker to try every cgroup of the boot.
WITH size AS MATERIALIZED (SELECT count(*) <= 4 AS is_small FROM selected_recordings),

candidates AS (
    SELECT g.cgroup_uid AS owner_key
    FROM size AS s
    CROSS JOIN selected_recordings AS r
    CROSS JOIN cgroups AS g ON r.recording_id = g.recording_id
    WHERE s.is_small
    UNION ALL
    SELECT o.owner_key
    FROM size AS s CROSS JOIN _owner AS o
    WHERE NOT s.is_small AND o.id_space IN (SELECT id_space FROM selected_recordings)
    UNION ALL
    SELECT owner_key
    FROM _owner
    WHERE id_space IN (SELECT id_space FROM selected_recordings) AND cgroup_id IS NULL
)

INSERT INTO owners
SELECT
    o.owner_key,
    (
        SELECT min(r.recording_id) FROM selected_recordings AS r
        WHERE r.id_space = o.id_space AND r.recording_id >= coalesce(o.first_recording_id, 0)
    ) AS first_selected,
    o.id_space, o.host, o.is_idle, o.cgroup_uid, o.cgroup_id, o.parent_key, o.path, o.label
FROM _owner AS o
WHERE
    o.owner_key IN (SELECT owner_key FROM candidates)
    AND first_selected <= coalesce(o.last_recording_id, first_selected);  -- noqa: L028
