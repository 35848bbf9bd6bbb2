-- The waits that the filters leave. They select who waited, not who caused it.
CREATE TEMP VIEW wait_rows AS
SELECT
    i.recording_id,
    (
        SELECT g.cgroup_key FROM cgroups AS g
        WHERE g.recording_id = i.recording_id AND g.cgroup_uid = w.owner_key
    ) AS cgroup_key,
    w.owner_key,
    w.cause,
    (
        SELECT g.cgroup_key FROM cgroups AS g
        WHERE g.recording_id = i.recording_id AND g.cgroup_uid = w.other_key
    ) AS other_cgroup_key,
    i.start_ns,
    i.end_ns,
    iif(
        i.is_cut,
        cast(w.wait_ns * i.reached + 0.5 AS INTEGER) - cast(w.wait_ns * i.skipped + 0.5 AS INTEGER),
        w.wait_ns
    ) AS wait_ns,
    w.other_key,  -- The neighbour's owner_key.
    w.other_comm,
    i.bucket,
    i.has_sums
FROM selected_intervals AS i
CROSS JOIN _wait_value AS w ON i.segment_id = w.segment_id AND i.first_row = w.first_row
WHERE
    i.kind = 'wait'
    AND w.owner_key IN (SELECT owner_key FROM selected_owners)
    AND (i.part_id IS NULL OR NOT EXISTS (
        SELECT 1 FROM duplicates AS d
        WHERE (d.part_id, d.kind, d.owner_key) = (i.part_id, i.kind, w.owner_key)
    ));
