-- Makes the sums of :segment_id that depend on names, from :first_sample_id to :last_sample_id.
-- analyze/ingest/name_sums.c makes the same sums while it loads.

CREATE TEMP TABLE stack_totals AS
SELECT
    s.stack_id,
    c.event_key,
    c.owner_key,
    count(*) AS sample_count,
    saturating_sum(coalesce(s.period, c.usual_period)) AS period_sum
FROM _sample AS s CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE s.sample_id BETWEEN :first_sample_id AND :last_sample_id
GROUP BY s.stack_id, c.event_key, c.owner_key;

-- A symbol may name the binary of another recording. Sums name the recording's own.
CREATE TEMP TABLE own_binaries AS
SELECT dso, build_id, min(binary_id) AS binary_id
FROM binaries
WHERE recording_id = (SELECT recording_id FROM _segment WHERE segment_id = :segment_id)
GROUP BY dso, build_id;

CREATE TEMP TABLE stack_binaries AS
SELECT
    k.stack_id,
    o.binary_id,
    max(j.key) AS last_depth,
    min(iif(y.name IS NULL, j.key, NULL)) AS first_unnamed_depth
FROM _stack_list AS k
CROSS JOIN json_each(k.frames) AS j
CROSS JOIN _frame AS f ON j.value = f.frame_id
CROSS JOIN _symbol AS y ON f.symbol_id = y.symbol_id
LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
LEFT JOIN own_binaries AS o ON b.dso = o.dso AND b.build_id IS o.build_id
WHERE k.stack_id IN (SELECT stack_id FROM stack_totals)
GROUP BY k.stack_id, o.binary_id;

DELETE FROM _function_sum WHERE segment_id = :segment_id;
DELETE FROM _unnamed_sum WHERE segment_id = :segment_id;
DELETE FROM _ending_sum WHERE segment_id = :segment_id;

INSERT INTO _function_sum
SELECT
    :segment_id, row_number() OVER (), t.event_key, t.owner_key, f.symbol_id,
    sum(t.sample_count), saturating_sum(t.period_sum)
FROM stack_totals AS t
LEFT JOIN _stack AS k ON t.stack_id = k.stack_id
LEFT JOIN _frame AS f ON k.frame_id = f.frame_id
GROUP BY t.event_key, t.owner_key, f.symbol_id;

INSERT INTO _unnamed_sum
SELECT
    :segment_id, row_number() OVER (), t.event_key, t.owner_key, b.binary_id,
    sum(iif(b.first_unnamed_depth = 0, t.sample_count, 0)),
    saturating_sum(iif(b.first_unnamed_depth = 0, t.period_sum, 0)),
    saturating_sum(t.period_sum)
FROM stack_totals AS t INNER JOIN stack_binaries AS b ON t.stack_id = b.stack_id
WHERE b.first_unnamed_depth IS NOT NULL
GROUP BY t.event_key, t.owner_key, b.binary_id;

INSERT INTO _ending_sum
SELECT
    :segment_id, row_number() OVER (), t.event_key, t.owner_key, k.ending, b.binary_id,
    sum(t.sample_count), saturating_sum(t.period_sum)
FROM stack_totals AS t
INNER JOIN _stack AS k ON t.stack_id = k.stack_id
LEFT JOIN (  -- noqa: L042
    SELECT stack_id, binary_id, max(last_depth) AS last_depth
    FROM stack_binaries
    WHERE binary_id IS NOT NULL
    GROUP BY stack_id
) AS b ON t.stack_id = b.stack_id
GROUP BY t.event_key, t.owner_key, k.ending, b.binary_id;

DROP TABLE temp.stack_totals;
DROP TABLE temp.own_binaries;
DROP TABLE temp.stack_binaries;
