-- Whose resources a part of a recording leaves to another recording: those of `duplicates`, and
-- their ancestors, which both have read although nothing ran in them.
CREATE TEMP TABLE doubled_resources AS
WITH RECURSIVE doubled (part_id, owner_key) AS (
    SELECT part_id, owner_key FROM duplicates WHERE kind = 'resource'
    UNION
    SELECT d.part_id, o.parent_key
    FROM doubled AS d CROSS JOIN owners AS o ON d.owner_key = o.owner_key
    WHERE o.parent_key IS NOT NULL
)

SELECT * FROM doubled;
