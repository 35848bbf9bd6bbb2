-- On a machine with several kinds of core, perf opens an event once for each kind. These are the
-- names of such parts, each with that of the whole: cpu_atom/cycles/P is a part of cycles:P.
CREATE TEMP TABLE hybrid_events AS
WITH parts AS (
    SELECT DISTINCT e.name, substr(e.name, instr(e.name, '/') + 1) AS rest
    FROM selected_recordings AS r CROSS JOIN events AS e ON r.recording_id = e.recording_id
    WHERE
        glob('cpu_*/*/*', e.name) OR glob('armv[89]_*/*/*', e.name)
        OR glob('apple_*_pmu/*/*', e.name)
),

named AS (
    SELECT name, rtrim(replace(rest, '/', ':'), ':') AS whole_name FROM parts
)

SELECT name, whole_name
FROM named
WHERE whole_name IN (SELECT whole_name FROM named GROUP BY whole_name HAVING count(*) > 1);
