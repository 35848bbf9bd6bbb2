-- The last of each cgroup's selected_oom_kills, and how many it had.
CREATE TEMP TABLE last_oom_kills AS
SELECT
    owner_key, max(axis_ns) AS axis_ns, comm, used_bytes, limit_bytes, culprit, count(*) AS count
FROM selected_oom_kills
GROUP BY owner_key;

CREATE UNIQUE INDEX _last_oom_kills_by_owner ON last_oom_kills (owner_key);
