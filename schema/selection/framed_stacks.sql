-- Under --frames, the selected stacks that have such a frame, with the innermost one that is not
-- inlined. Without --frames it is empty. This table has a shortcut in C.
CREATE TEMP TABLE framed_stacks (stack_id INTEGER PRIMARY KEY, depth, symbol_id);

INSERT INTO framed_stacks
SELECT f.stack_id, min(f.depth), f.symbol_id
FROM selected_frames AS f
WHERE
    NOT f.inlined
    AND f.stack_id IN (
        SELECT s.stack_id
        FROM filters AS o
        CROSS JOIN sample_ranges AS r
        CROSS JOIN _sample AS s ON s.sample_id BETWEEN r.first_id AND r.last_id
        WHERE o.frames IS NOT NULL
    )
GROUP BY f.stack_id;
