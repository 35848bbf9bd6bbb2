-- What was lost or has no name, and what to do about it
--
-- For each recording, one row per row of `diagnostics` and one per measure of its samples. The
-- measures are of the one event that `top` shows, and the filters on cgroups and time narrow them.
--
--   recording_id, host
--   status            warning; note, if no result is affected; or ok
--   name              of the diagnostic; or samples_without_path, samples_without_symbol,
--                     samples_without_whole_stack or overlapped
--   count             how often it happened, or how many samples
--   percent           of the selected samples, for the measures
--   affects           which results it bears on
--   detail            the cause and the remedy
--
-- @table recording_id:caption,as=RECORDING host:caption status name:as=CHECK count
-- @table percent:as=SHARE affects:optional detail:below
-- @affects nothing
-- @empty the recording has neither samples nor diagnostics
WITH measured AS (
    SELECT
        s.recording_id,
        sum(s.samples) AS samples,
        sum(iif(o.path IS NULL AND NOT o.is_idle, s.samples, 0)) AS without_path,
        sum(iif(y.name IS NULL, s.samples, 0)) AS without_symbol
    FROM symbol_sums AS s
    CROSS JOIN owners AS o ON s.owner_key = o.owner_key
    LEFT JOIN _symbol AS y ON s.symbol_id = y.symbol_id
    GROUP BY s.recording_id
),

findings AS (
    SELECT recording_id, name, count, NULL AS percent, affects, detail
    FROM diagnostics
    WHERE recording_id IN (SELECT recording_id FROM selected_recordings)
    UNION ALL
    SELECT
        recording_id, 'samples_without_path', without_path, 100.0 * without_path / samples,
        'cgroups', 'cgrec names every cgroup; with perf record, give -a --all-cgroups'
    FROM measured
    UNION ALL
    SELECT
        recording_id, 'samples_without_symbol', without_symbol, 100.0 * without_symbol / samples,
        'symbols', '''cganalyze report missing'' lists the files, with what to install or pass'
    FROM measured
    UNION ALL
    SELECT
        recording_id, 'samples_without_whole_stack', short, 100.0 * short / samples,
        iif(short > 0.1 * samples, 'symbols', 'nothing'),
        'their stacks stop early, so callers are missing; ''cganalyze report stacks'' says why'
    FROM complete_stacks
    UNION ALL
    SELECT
        recording_id, 'overlapped', count(DISTINCT used_id), NULL, 'nothing',
        printf(
            'recording %s covers some of its cgroups at the same time, and is used for those',
            group_concat(DISTINCT used_id)
        )
    FROM duplicates
    GROUP BY recording_id
)

SELECT
    f.recording_id,
    r.hostname AS host,
    CASE WHEN f.count = 0 THEN 'ok' WHEN f.affects = 'nothing' THEN 'note' ELSE 'warning' END
    AS status,
    f.name,
    f.count,
    f.percent,
    f.affects,
    iif(f.count = 0, NULL, f.detail) AS detail
FROM findings AS f CROSS JOIN selected_recordings AS r ON f.recording_id = r.recording_id
ORDER BY f.recording_id, f.count = 0, f.affects = 'nothing', f.affects != 'all', f.name
LIMIT :limit;
