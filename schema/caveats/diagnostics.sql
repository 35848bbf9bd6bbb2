-- The diagnostics of the selected recordings that bear on everything or on one of :affects.
-- :narrowed is the answer of narrowed.sql, or NULL.
SELECT
    d.name,
    printf(
        'warning: %s%s (%s: %,d%s)', :source || ': ', coalesce(n.value, d.detail), d.name,
        total(d.count),
        CASE
            WHEN count(*) > 1 THEN printf(' in %d recordings', count(*))
            WHEN (SELECT min(recording_id) FROM recordings)
                < (SELECT max(recording_id) FROM recordings)
                THEN printf(' in recording %d', min(d.recording_id))
        END
    ) AS line
FROM diagnostics AS d LEFT JOIN json_each(:narrowed) AS n ON d.name = n.key
WHERE
    d.recording_id IN (SELECT recording_id FROM selected_recordings)
    AND instr(' all ' || :affects || ' ', ' ' || d.affects || ' ')
    AND n.type IS NOT 'null'
GROUP BY d.name
ORDER BY max(d.affects = 'all') DESC, min(d.rowid);
