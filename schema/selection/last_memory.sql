-- The memory of each selected cgroup as it was last seen in the selected time, with its own limit.
CREATE TEMP TABLE last_memory (owner_key INTEGER PRIMARY KEY, memory_bytes, limit_bytes);

WITH ranks AS MATERIALIZED (
    SELECT recording_id, row_number() OVER (ORDER BY offset_ns, recording_id) << 40 AS rank
    FROM selected_recordings
),

-- Within a recording, row ids rise with time.
seen AS (
    SELECT s.owner_key, r.rank + s.last_row AS place
    FROM selected_segments AS g
    CROSS JOIN ranks AS r ON g.recording_id = r.recording_id
    CROSS JOIN _resource_sum AS s ON g.segment_id = s.segment_id
    WHERE g.is_whole AND s.used IS NOT NULL
    UNION ALL
    SELECT s.owner_key, r.rank + s.row_id
    FROM resource_intervals AS i
    CROSS JOIN ranks AS r ON i.recording_id = r.recording_id
    CROSS JOIN _resource_row AS s ON s.row_id BETWEEN i.first_row AND i.last_row
    WHERE i.kind = 'resource' AND s.used IS NOT NULL
)

INSERT INTO last_memory
SELECT owner_key, used, coalesce(max_limit, high_limit)
FROM _resource_row
WHERE row_id IN (
    SELECT max(place) & ((1 << 40) - 1)
    FROM seen
    WHERE owner_key IN (SELECT owner_key FROM selected_owners)
    GROUP BY owner_key
);
