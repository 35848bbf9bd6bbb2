-- The recordings whose results need care. One that is not listed is whole and had no losses.
--
--   held < expected  a send broke off or was filtered: send the recording again
--   held > expected  it lies on two shards, since they changed between two sends
--   diagnostics      what was lost or in doubt, as in `cganalyze report health`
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
GROUP BY host, recording
HAVING held != expected OR notEmpty(diagnostics)
ORDER BY started, host, recording;
