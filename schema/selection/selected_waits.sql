-- The waits that the filters leave; they select who waited, not who caused it. An interval that
-- the time window cuts counts in proportion.
-- @streamed
SELECT
    w.recording_id,
    w.cgroup_key,
    coalesce(w.cgroup_key, 1 - 2 * w.recording_id) AS owner_key,
    w.cause,
    w.other_cgroup_key,
    max(w.start_ns, r.from_ns) AS start_ns,
    min(w.end_ns, r.to_ns) AS end_ns,
    CASE
        WHEN w.start_ns >= r.from_ns AND w.end_ns <= r.to_ns THEN w.wait_ns
        ELSE cast(
            1.0 * w.wait_ns * (min(w.end_ns, r.to_ns) - max(w.start_ns, r.from_ns))
            / (w.end_ns - w.start_ns) + 0.5 AS INTEGER
        )
    END AS wait_ns
FROM _wait AS w
CROSS JOIN selected_recordings AS r ON w.recording_id = r.recording_id
WHERE
    w.end_ns > r.from_ns AND w.start_ns < r.to_ns
    AND (
        coalesce(:cgroup, :cgroup_glob) IS NULL
        OR w.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
    )
