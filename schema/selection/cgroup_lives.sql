-- The selected cgroups that were seen to be created or removed.
CREATE TEMP TABLE cgroup_lives (
    owner_key INTEGER PRIMARY KEY, created_ns, removed_ns, created_unix, removed_unix, is_in_window
);

INSERT INTO cgroup_lives
SELECT
    g.cgroup_uid,
    min(g.created_ns + r.offset_ns),
    max(g.removed_ns + r.offset_ns),
    min(g.created_ns + r.start_unix_ns) / 1e9,
    max(g.removed_ns + r.start_unix_ns) / 1e9,
    max(g.created_ns >= r.from_ns AND g.created_ns < r.to_ns)
    OR max(g.removed_ns >= r.from_ns AND g.removed_ns < r.to_ns)
FROM selected_recordings AS r CROSS JOIN cgroups AS g ON r.recording_id = g.recording_id
WHERE
    coalesce(g.created_ns, g.removed_ns) IS NOT NULL
    AND +g.cgroup_uid IN (SELECT owner_key FROM selected_owners)
GROUP BY g.cgroup_uid;
