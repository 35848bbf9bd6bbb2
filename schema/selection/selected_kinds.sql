-- The kinds of frame that --frames leaves.
CREATE TEMP VIEW selected_kinds AS
WITH kinds (kind) AS (VALUES ('kernel'), ('native'), ('python'), ('java'), ('jit'))

SELECT k.kind
FROM filters AS f CROSS JOIN kinds AS k
WHERE f.frames IS NULL OR f.frames = k.kind OR (f.frames = 'user' AND k.kind != 'kernel');
