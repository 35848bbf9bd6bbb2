-- For each selected cgroup, the heaviest other user of a disk that it used. That one must have
-- moved more bytes there. An ancestor must have moved ten times more, since the root is billed for
-- the journal that the cgroup's own writes fill.
CREATE TEMP TABLE disk_rivals (owner_key INTEGER PRIMARY KEY, rival_key);

WITH totals AS MATERIALIZED (
    SELECT o.id_space, s.major, s.minor, s.owner_key, o.parent_key, s.bytes
    FROM (
        SELECT owner_key, major, minor, total(rbytes) + total(wbytes) AS bytes
        FROM io_sums
        GROUP BY owner_key, major, minor
    ) AS s CROSS JOIN owners AS o ON s.owner_key = o.owner_key
),

-- The kernel's figures include the descendants.
own AS MATERIALIZED (
    SELECT id_space, major, minor, owner_key, total(bytes) AS bytes
    FROM (
        SELECT id_space, major, minor, owner_key, bytes FROM totals
        UNION ALL
        SELECT id_space, major, minor, parent_key, -bytes FROM totals
    )
    GROUP BY owner_key, major, minor
    HAVING total(bytes) > 0
),

heaviest AS MATERIALIZED (
    SELECT *
    FROM (
        SELECT *, row_number() OVER (
            PARTITION BY id_space, major, minor ORDER BY bytes DESC, owner_key
        ) AS place
        FROM own
    )
    WHERE place <= 4
),

rivals AS (
    SELECT v.owner_key, h.owner_key AS rival_key, max(h.bytes)
    FROM own AS v
    CROSS JOIN heaviest AS h ON (v.id_space, v.major, v.minor) = (h.id_space, h.major, h.minor)
    LEFT JOIN lineage AS l ON v.owner_key = l.owner_key AND h.owner_key = l.ancestor_key
    WHERE
        v.owner_key IN (SELECT owner_key FROM selected_owners)
        AND h.bytes > v.bytes * iif(l.distance IS NULL, 1, 10)
    GROUP BY v.owner_key
)

INSERT INTO disk_rivals SELECT owner_key, rival_key FROM rivals;
