-- The selected cgroups that ran into a memory limit, their own or else the nearest ancestor's.
CREATE TEMP TABLE memory_limits (
    owner_key INTEGER PRIMARY KEY, limit_key, culprit,
    is_thrashing  -- 1 if a quarter or more of what was read there had been evicted before.
);

WITH nearest AS (
    SELECT l.owner_key, r.owner_key AS limit_key, r.limit_bytes, r.refault_bytes, min(l.distance)
    FROM lineage AS l CROSS JOIN reached_limits AS r ON l.ancestor_key = r.owner_key
    GROUP BY l.owner_key
)

INSERT INTO memory_limits
SELECT
    n.owner_key, n.limit_key, printf('memory limit %,d MiB of %s', n.limit_bytes >> 20, o.label),
    n.refault_bytes > coalesce(d.rbytes, 0) / 4
FROM nearest AS n
CROSS JOIN owners AS o ON n.limit_key = o.owner_key
LEFT JOIN io_totals AS d ON n.limit_key = d.owner_key;
