-- The owners that --cgroup and --cgroup-glob leave. The idle task goes with the root.
CREATE TEMP TABLE selected_owners (owner_key INTEGER PRIMARY KEY);

INSERT INTO selected_owners
SELECT o.owner_key
FROM owners AS o
WHERE
    (SELECT coalesce(cgroup, cgroup_glob) FROM filters) IS NULL
    OR EXISTS (SELECT 1 FROM matching_owners AS m WHERE m.owner_key = o.cgroup_uid);
