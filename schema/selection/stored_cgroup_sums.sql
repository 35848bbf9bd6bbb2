-- The part of cgroup_sums that the store has summed: whole blocks, segments and slices.
CREATE TEMP VIEW stored_cgroup_sums AS
WITH blocks AS MATERIALIZED (
    SELECT parent_id, bucket
    FROM main_ranges AS r
    WHERE has_all_sums AND parent_id IS NOT NULL
    GROUP BY parent_id, bucket
    HAVING count(*) = (SELECT count(*) FROM _segment AS g WHERE g.parent_id = r.parent_id)
),

largest AS (
    SELECT parent_id AS segment_id, bucket FROM blocks
    UNION ALL
    SELECT segment_id, bucket
    FROM main_ranges
    WHERE has_all_sums AND (parent_id IS NULL OR parent_id NOT IN (SELECT parent_id FROM blocks))
),

stored AS (
    SELECT g.bucket, s.event_key, s.owner_key, s.sample_count, s.period_sum
    FROM largest AS g CROSS JOIN _owner_sum AS s ON g.segment_id = s.segment_id
    UNION ALL
    SELECT r.bucket, s.event_key, s.owner_key, s.sample_count, s.period_sum
    FROM main_ranges AS r
    CROSS JOIN _slice_sum AS s ON r.segment_id = s.segment_id AND r.slice_id = s.slice_id
    WHERE r.has_sums
)

SELECT owner_key, bucket, sample_count AS samples, period_sum
FROM stored
WHERE
    event_key IN (SELECT event_key FROM main_events)
    AND (
        (SELECT coalesce(cgroup, cgroup_glob) FROM filters) IS NULL  -- Spares a search per row.
        OR owner_key IN (SELECT owner_key FROM selected_owners)
    );
