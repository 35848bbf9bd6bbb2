-- The runs of sample ids that hold selected samples. One that is whole is a segment or a slice, and
-- its sums may be read in place of its rows. Sleeps have runs of their own, since a sleep that ends
-- after the window may reach back into it.
CREATE TEMP TABLE sample_ranges AS
WITH slices AS (
    SELECT
        g.rowid AS source, g.part_id, k.slice_id, k.is_leaf,
        k.first_sample_id AS first_id, k.last_sample_id AS last_id,
        NOT k.has_untimed AND k.start_ns >= g.from_ns AND k.end_ns <= g.to_ns AS is_inside,
        NOT p.has_untimed AND p.start_ns >= g.from_ns AND p.end_ns <= g.to_ns AS parent_is_inside
    FROM selected_segments AS g
    CROSS JOIN _slice AS k ON g.segment_id = k.segment_id
    LEFT JOIN _slice AS p ON k.segment_id = p.segment_id AND k.parent_id = p.slice_id
    WHERE NOT g.is_whole AND k.end_ns > g.from_ns AND k.start_ns < g.to_ns
),

ranges AS (
    SELECT
        rowid AS source, 0 AS of_sleeps, is_whole, NULL AS slice_id,
        first_sample_id AS first_id, last_sample_id AS last_id
    FROM selected_segments AS g
    WHERE is_whole OR NOT EXISTS (SELECT 1 FROM _slice AS k WHERE k.segment_id = g.segment_id)
    UNION ALL
    SELECT source, 0, is_inside AND part_id IS NULL, slice_id, first_id, last_id
    FROM slices
    WHERE iif(is_inside, parent_is_inside IS NOT 1, is_leaf)
    UNION ALL
    SELECT rowid, 1, 1, NULL, first_sample_id, last_sample_id
    FROM selected_segments
    WHERE is_whole AND (takes_all OR sleep_start_ns >= from_ns)
    UNION ALL
    SELECT g.rowid, 1, 0, NULL, min(z.sample_id), max(z.sample_id)
    FROM selected_segments AS g
    CROSS JOIN _sleep AS z ON z.sample_id BETWEEN g.first_sample_id AND g.last_sample_id
    CROSS JOIN _sample AS s ON z.sample_id = s.sample_id
    WHERE
        NOT (g.is_whole AND (g.takes_all OR g.sleep_start_ns >= g.from_ns))
        AND (g.takes_all OR (z.start_ns < g.to_ns AND s.time_ns >= g.from_ns))
    GROUP BY g.rowid
)

SELECT
    r.of_sleeps, r.is_whole, r.slice_id, r.first_id, r.last_id,
    g.segment_id, g.parent_id, g.recording_id, g.offset_ns, g.bucket, g.from_ns, g.to_ns,
    g.opens_window, g.part_id,
    NOT (r.is_whole OR g.takes_all) AS is_cut,
    -- Whether its samples are selected by their time, event and owner alone.
    NOT r.of_sleeps AND g.part_id IS NULL AND (SELECT frames FROM filters) IS NULL AS is_plain,
    EXISTS (SELECT 1 FROM _sleep WHERE sample_id BETWEEN r.first_id AND r.last_id) AS has_sleeps
FROM ranges AS r CROSS JOIN selected_segments AS g ON r.source = g.rowid
WHERE has_sleeps OR NOT r.of_sleeps;
