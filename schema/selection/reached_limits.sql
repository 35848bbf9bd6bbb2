-- The cgroups that ran into a memory limit of their own.
CREATE TEMP TABLE reached_limits (owner_key INTEGER PRIMARY KEY, limit_bytes, refault_bytes);

WITH limits AS MATERIALIZED (
    SELECT
        owner_key, max(used) AS peak, total(refault_file) AS refaults,
        coalesce(iif(total(high_events) > 0, high_limit, max_limit), high_limit) AS limit_bytes
    FROM resource_sums
    WHERE coalesce(max_limit, high_limit) IS NOT NULL
    GROUP BY owner_key, max_limit, high_limit
    HAVING total(high_events) + total(max_events) > 0
)

-- A parent also counts the events of its children's limits, so there it must have been nearly full.
INSERT INTO reached_limits
SELECT owner_key, min(limit_bytes), total(refaults) * 4096
FROM limits
WHERE
    peak >= 0.8 * limit_bytes OR owner_key NOT IN (
        SELECT coalesce(o.parent_key, 0)
        FROM resource_sums AS s CROSS JOIN owners AS o ON s.owner_key = o.owner_key
        WHERE s.high_events > 0 OR s.max_events > 0
    )
GROUP BY owner_key;
