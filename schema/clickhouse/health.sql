-- The recordings whose results need care. One that is not listed is whole and had no losses.
--
--   held < expected  a send broke off or was filtered: send the recording again
--   held > expected  it lies on two shards, since they changed between two sends
--   diagnostics      what was lost or in doubt, as in `cganalyze report health`
--
-- The value after WITH chooses the earliest start. Nearly every host runs a stripped program, and
-- the samples show which, so missing names alone list no recording.
WITH toDateTime(0) AS since
SELECT
    host,
    recording,
    min(time) AS started,
    maxIf(weight, kind = 'recording') AS expected,
    countIf(kind IN ('sample', 'count')) AS held,
    arraySort(
        groupUniqArrayIf(concat(event, '=', toString(weight)), kind = 'diagnostic')
    ) AS diagnostics
FROM cgrec.profile FINAL
WHERE time >= since
GROUP BY host, recording
HAVING
    countIf(kind = 'recording') > 0
    AND (held != expected OR countIf(kind = 'diagnostic' AND event NOT LIKE 'binaries%') > 0)
ORDER BY started, host, recording;
