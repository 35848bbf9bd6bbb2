-- Each selected cgroup with itself, at the distance 0, and with each of its ancestors.
CREATE TEMP TABLE lineage AS
WITH RECURSIVE steps (owner_key, ancestor_key, distance) AS (
    SELECT owner_key, owner_key, 0 FROM selected_owners
    UNION ALL
    SELECT s.owner_key, o.parent_key, s.distance + 1
    FROM steps AS s CROSS JOIN owners AS o ON s.ancestor_key = o.owner_key
    WHERE o.parent_key IS NOT NULL AND s.distance < 1000
)

SELECT * FROM steps;

CREATE INDEX _lineage_by_ancestor ON lineage (ancestor_key, owner_key);
