-- The recordings that --recording, --from and --to leave, laid out on one time axis. It starts
-- with the earliest recording; one that has no wall-clock time starts at 0.
CREATE TEMP TABLE selected_recordings AS
WITH axis AS MATERIALIZED (
    SELECT
        f.*,
        (SELECT min(start_unix_ns) FROM recordings) AS origin_ns,
        coalesce((SELECT max(duration_ns) FROM recordings), 0) AS longest_ns
    FROM (SELECT recording, from_ns, to_ns FROM filters) AS f
),

-- Those that may reach into the window. The index finds them in a database of any size.
placed AS (
    SELECT r.*, r.start_unix_ns - a.origin_ns AS offset_ns
    FROM axis AS a CROSS JOIN recordings AS r
    WHERE
        a.recording IS NULL
        AND r.start_unix_ns >= coalesce(a.origin_ns + a.from_ns - a.longest_ns, a.origin_ns)
        AND r.start_unix_ns <= coalesce(a.origin_ns + a.to_ns, 9223372036854775807)
    UNION ALL
    SELECT r.*, 0
    FROM axis AS a CROSS JOIN recordings AS r
    WHERE a.recording IS NULL AND r.start_unix_ns IS NULL
    UNION ALL
    SELECT r.*, 0 FROM axis AS a CROSS JOIN recordings AS r ON a.recording = r.recording_id
)

SELECT
    r.recording_id,
    r.hostname,
    k.id_space,  -- Recordings that agree in this mean the same cgroup by an id.
    r.start_unix_ns,
    r.duration_ns,
    r.offset_ns,  -- Add it to a time of the recording to get one on the axis.
    coalesce(f.from_ns - r.offset_ns, -9223372036854775807) AS from_ns,  -- In the recording's time.
    coalesce(f.to_ns - r.offset_ns, 9223372036854775807) AS to_ns,
    min(coalesce(f.to_ns - r.offset_ns, r.duration_ns), r.duration_ns)
    - max(coalesce(f.from_ns - r.offset_ns, 0), coalesce(k.kept_from_ns, 0))
    AS span_ns,  -- How much of it is selected and was not deleted.
    max(coalesce(f.from_ns - r.offset_ns, 0), coalesce(k.kept_from_ns, 0))
    AS first_ns  -- Where that begins, in the recording's time.
FROM filters AS f
CROSS JOIN placed AS r
CROSS JOIN _run AS k ON r.recording_id = k.recording_id
WHERE
    (f.from_ns IS NULL OR f.from_ns <= r.offset_ns + r.duration_ns)
    AND (f.to_ns IS NULL OR f.to_ns > r.offset_ns + coalesce(k.kept_from_ns, 0))
ORDER BY r.recording_id;

CREATE UNIQUE INDEX _selected_recordings_by_id ON selected_recordings (recording_id);
CREATE INDEX _selected_recordings_by_boot ON selected_recordings (id_space, recording_id);
