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
SELECT
    r.recording_id,
    r.hostname AS host,
    r.file,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.start_unix_ns / 1e9, 'unixepoch') AS start_at,
    s.offset_ns AS start_ns,
    r.duration_ns,
    coalesce(e.samples, 0) AS samples,
    r.lost_records,
    r.complete
FROM selected_recordings AS s
CROSS JOIN recordings AS r ON s.recording_id = r.recording_id
LEFT JOIN (  -- noqa: L042
    SELECT recording_id, sum(sample_count) AS samples FROM selected_events GROUP BY recording_id
) AS e ON s.recording_id = e.recording_id
ORDER BY s.offset_ns, r.recording_id
LIMIT :limit;
