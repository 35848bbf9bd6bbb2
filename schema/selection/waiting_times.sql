-- The waits of each selected cgroup by cause, with the worst of its neighbours.
CREATE TEMP TABLE waiting_times AS
WITH parts AS (
    SELECT s.owner_key, s.cause, s.other_key, s.other_comm, s.wait_ns
    FROM interval_blocks AS g CROSS JOIN _blame_sum AS s ON g.segment_id = s.segment_id
    WHERE s.owner_key IN (SELECT owner_key FROM selected_owners)
    UNION ALL
    SELECT owner_key, cause, other_key, other_comm, wait_ns FROM wait_rows WHERE NOT has_sums
),

pairs AS (
    SELECT owner_key, cause, other_key, other_comm, sum(wait_ns) AS wait_ns
    FROM parts
    GROUP BY owner_key, cause, other_key, other_comm
)

SELECT
    owner_key, cause, sum(wait_ns) AS time_ns, other_key, other_comm,
    max(iif(other_key IS NULL, 0, wait_ns)) AS other_ns
FROM pairs
GROUP BY owner_key, cause;
