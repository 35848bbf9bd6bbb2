-- For each of last_exits, the memory at the last reading before it. Later ones show what was left.
CREATE TEMP TABLE memory_before_exits AS
SELECT x.owner_key, r.used AS memory_bytes, max(i.end_ns + g.offset_ns) AS axis_ns
FROM selected_segments AS g
CROSS JOIN _interval AS i ON g.segment_id = i.segment_id AND i.kind = 'resource'
CROSS JOIN _resource_row AS r ON r.row_id BETWEEN i.first_row AND i.last_row
CROSS JOIN last_exits AS x ON r.owner_key = x.owner_key
WHERE
    g.segment_id IN (
        SELECT segment_id FROM last_exits
        UNION
        SELECT segment_id - 1 FROM last_exits
    )
    AND i.end_ns + g.offset_ns <= x.axis_ns AND r.used IS NOT NULL
GROUP BY x.owner_key;

CREATE UNIQUE INDEX _memory_before_exits_by_owner ON memory_before_exits (owner_key);
