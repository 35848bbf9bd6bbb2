-- The recordings in the database, in wall-clock order
--
-- One row per recording.
--
--   recording_id      what --recording, `diff` and `drop` take
--   host, file        where it was made, and what was loaded
--   start_at          in UTC, if it has a wall-clock time
--   start_ns          since the start of the earliest recording: the axis of --from and --to
--   duration_ns
--   samples           of all its events, or of the one that --event names
--   lost_records      dropped by the kernel
--   complete          0 if the file was cut short or damaged
--
-- @table recording_id:as=ID host start_at:as=STARTED start_ns:optional,as=OFFSET duration_ns
-- @table samples lost_records:optional,as=LOST complete file
-- @affects nothing
-- @empty nothing is loaded
WITH RECURSIVE selected_recordings AS MATERIALIZED (
    -- The recordings that --recording, --from and --to leave, laid out on one time axis. It starts
    -- with the earliest recording; one that has no wall-clock time starts at 0.
    SELECT
        recording_id,
        hostname,
        -- Recordings that agree in this mean the same cgroup by an id.
        coalesce(boot_id || '/' || hierarchy, recording_id) AS id_space,
        start_unix_ns,
        duration_ns,
        offset_ns,  -- Add it to a time of the recording to get one on the axis.
        coalesce(/*:from_ns*/NULL - offset_ns, -9223372036854775807) AS from_ns,  -- In the recording's time.
        coalesce(/*:to_ns*/NULL - offset_ns, 9223372036854775807) AS to_ns,
        min(coalesce(/*:to_ns*/NULL - offset_ns, duration_ns), duration_ns)
        - max(coalesce(/*:from_ns*/NULL - offset_ns, 0), 0) AS span_ns  -- How much of it is selected.
    FROM (
        SELECT
            *,
            coalesce(start_unix_ns - (
                SELECT min(earliest.start_unix_ns) FROM recordings AS earliest
                WHERE /*:recording*/NULL IS NULL
            ), 0) AS offset_ns
        FROM recordings
        WHERE recording_id = coalesce(/*:recording*/NULL, recording_id)
    )
    WHERE
        (/*:from_ns*/NULL IS NULL OR /*:from_ns*/NULL <= offset_ns + duration_ns)
        AND (/*:to_ns*/NULL IS NULL OR /*:to_ns*/NULL > offset_ns)
),

selected_events AS MATERIALIZED (
    -- The sampled events of the selected recordings: all of them, or the one that --event names.
    SELECT *
    FROM events
    WHERE
        name = coalesce(/*:event*/NULL, name)
        AND recording_id IN (SELECT recording_id FROM selected_recordings)
)

SELECT
    r.recording_id,
    r.hostname AS host,
    r.file,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.start_unix_ns / 1e9, 'unixepoch') AS start_at,
    s.offset_ns AS start_ns,
    r.duration_ns,
    coalesce(sum(e.sample_count), 0) AS samples,
    r.lost_records,
    r.complete
FROM selected_recordings AS s
CROSS JOIN recordings AS r ON s.recording_id = r.recording_id
LEFT JOIN selected_events AS e ON s.recording_id = e.recording_id
GROUP BY r.recording_id
ORDER BY s.offset_ns, r.recording_id
LIMIT (-1);
