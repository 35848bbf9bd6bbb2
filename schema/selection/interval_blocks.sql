-- The blocks and segments whose sums of counts, waits and other intervals are wholly selected.
CREATE TEMP TABLE interval_blocks AS
WITH blocks AS MATERIALIZED (
    SELECT parent_id, bucket
    FROM selected_segments AS s
    WHERE is_whole AND parent_id IS NOT NULL
    GROUP BY parent_id, bucket
    HAVING count(*) = (SELECT count(*) FROM _segment AS g WHERE g.parent_id = s.parent_id)
)

SELECT parent_id AS segment_id, bucket FROM blocks
UNION ALL
SELECT segment_id, bucket
FROM selected_segments
WHERE is_whole AND (parent_id IS NULL OR parent_id NOT IN (SELECT parent_id FROM blocks));
