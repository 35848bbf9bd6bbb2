-- Ends the recordings that a follower has left open. If the file is still there, it is loaded again
-- and takes the place of this one. The last segment has no sums, so reports read its rows.

INSERT INTO diagnostics
SELECT
    recording_id, 'follow_stopped', 1,
    'the follower stopped before the end of this recording, so the rest is missing; '
    || 'it loads the rest when it starts again, if cgrec still keeps the file',
    'all'
FROM _run
WHERE is_open;

UPDATE _run SET is_open = 0 WHERE is_open;
