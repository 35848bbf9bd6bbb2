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
    coalesce(:from_ns - offset_ns, -9223372036854775807) AS from_ns,  -- In the recording's time.
    coalesce(:to_ns - offset_ns, 9223372036854775807) AS to_ns,
    min(coalesce(:to_ns - offset_ns, duration_ns), duration_ns)
    - max(coalesce(:from_ns - offset_ns, 0), 0) AS span_ns  -- How much of it is selected.
FROM (
    SELECT
        *,
        coalesce(start_unix_ns - (
            SELECT min(earliest.start_unix_ns) FROM recordings AS earliest
            WHERE :recording IS NULL
        ), 0) AS offset_ns
    FROM recordings
    WHERE recording_id = coalesce(:recording, recording_id)
)
WHERE
    (:from_ns IS NULL OR :from_ns <= offset_ns + duration_ns)
    AND (:to_ns IS NULL OR :to_ns > offset_ns)
