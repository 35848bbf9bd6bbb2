-- The OOM kills that the filters leave. One that two recordings saw counts once.
CREATE TEMP TABLE selected_oom_kills AS
SELECT
    k.owner_key, k.time_ns + g.offset_ns AS axis_ns, k.pid, k.comm, k.used_bytes, k.limit_bytes,
    k.limit_key,
    CASE
        WHEN k.limit_bytes IS NULL THEN 'the host''s memory'
        ELSE printf('memory limit %,d MiB', k.limit_bytes >> 20)
            || coalesce(
                ' of ' || (SELECT o.label FROM _owner AS o WHERE o.owner_key = k.limit_key), ''
            )
    END AS culprit
FROM selected_segments AS g
CROSS JOIN _interval AS i ON g.segment_id = i.segment_id AND i.kind = 'oom_kill'
CROSS JOIN _oom_kill_row AS k ON k.row_id BETWEEN i.first_row AND i.last_row
WHERE
    k.time_ns >= g.from_ns AND k.time_ns < g.to_ns
    AND k.owner_key IN (SELECT owner_key FROM selected_owners)
    AND (g.part_id IS NULL OR NOT EXISTS (
        SELECT 1 FROM duplicates AS d
        WHERE (d.part_id, d.kind, d.owner_key) = (g.part_id, i.kind, k.owner_key)
    ));
