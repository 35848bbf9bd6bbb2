-- The line of a report that each owner belongs on: its own or, under --by, one for all on its host
-- that share a name. Idle time stays apart, and so do ids without a path, which could be anyone's.
CREATE TEMP TABLE report_lines (
    owner_key INTEGER PRIMARY KEY,
    recording_id, host, is_idle,
    line INTEGER,  -- The least owner_key on it.
    id_space,      -- NULL if the line takes in all boots of its host.
    label, cgroup, cgroup_id
);

WITH named AS (
    SELECT
        o.*,
        iif(f."by" != 'cgroup' AND o.host IS NOT NULL, NULL, o.id_space) AS boot,
        -- For want of a name, a label has the beginning of an id, which two might share.
        CASE
            WHEN f."by" = 'container' AND g.container IS NULL THEN g.container_id
            WHEN f."by" = 'pod' AND g.pod IS NULL THEN g.pod_uid
        END AS full_id,
        CASE
            WHEN o.cgroup_id IS NULL THEN o.label
            WHEN f."by" = 'host' THEN '[all]'
            WHEN o.path IS NULL THEN NULL
            WHEN f."by" = 'container' THEN coalesce(g.container_label, '[no container]')
            WHEN f."by" = 'pod' THEN coalesce(g.pod_label, '[no pod]')
            WHEN f."by" = 'namespace' THEN coalesce(g.namespace, '[no namespace]')
            WHEN f."by" = 'unit' THEN coalesce(g.systemd_unit, '[no unit]')
        END AS shared
    FROM filters AS f CROSS JOIN owners AS o CROSS JOIN _owner AS g ON o.owner_key = g.owner_key
)

INSERT INTO report_lines
SELECT owner_key, recording_id, host, is_idle, owner_key, id_space, label, path, cgroup_id
FROM named
WHERE shared IS NULL
UNION ALL
SELECT
    owner_key, recording_id, host, is_idle,
    min(owner_key) OVER (PARTITION BY host, boot, shared, full_id), boot, shared, NULL, NULL
FROM named
WHERE shared IS NOT NULL;
