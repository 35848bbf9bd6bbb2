-- Fills _blame_sum for the segment or block :segment_id, from its rows of _wait_sum.
DELETE FROM _blame_sum WHERE segment_id = :segment_id;

WITH ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY owner_key, cause ORDER BY wait_ns DESC, other_key, other_comm
        ) <= 4 AS is_kept
    FROM _wait_sum
    WHERE segment_id = :segment_id
)

INSERT INTO _blame_sum
SELECT
    :segment_id, min(position), owner_key, cause, iif(is_kept, other_key, NULL),
    iif(is_kept, other_comm, NULL), saturating_sum(wait_ns)
FROM ranked
GROUP BY owner_key, cause, iif(is_kept, position, NULL);
