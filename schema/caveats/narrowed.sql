-- What becomes of the diagnostics on names and stacks when the filters leave only a part of a
-- recording. It is a JSON object, from a name to its new detail, or to null if the diagnostic
-- cannot bear on that part. Each search ends at its first find, and runs only if a diagnostic needs
-- it.
WITH files AS NOT MATERIALIZED (
    SELECT y.kind, y.name IS NULL AS is_unnamed, b.dso
    FROM symbol_sums AS s
    CROSS JOIN _symbol AS y ON s.symbol_id = y.symbol_id
    CROSS JOIN binaries AS b ON y.binary_id = b.binary_id
    WHERE instr(:affects, 'samples')
    UNION ALL
    SELECT f.kind, f.symbol IS NULL, b.dso
    FROM (SELECT DISTINCT stack_id FROM sleep_sums WHERE instr(:affects, 'offcpu')) AS s
    CROSS JOIN selected_frames AS f ON s.stack_id = f.stack_id
    CROSS JOIN binaries AS b ON f.binary_id = b.binary_id
),

unnamed (dso) AS MATERIALIZED (
    SELECT coalesce(
        (SELECT dso FROM files WHERE is_unnamed),
        (
            SELECT b.dso FROM unnamed_sums AS s
            CROSS JOIN binaries AS b ON s.binary_id = b.binary_id
            WHERE instr(:affects, 'stacks')
        ),
        (
            SELECT '[unknown]' FROM unnamed_sums
            WHERE binary_id IS NULL AND instr(:affects, 'samples')
        )
    )
),

python (runs) AS MATERIALIZED (
    SELECT :frames IS 'python'
        OR EXISTS (SELECT 1 FROM files WHERE kind = 'python' OR glob('*python*', dso))
),

java (runs) AS MATERIALIZED (
    SELECT :frames IS 'java'
        OR EXISTS (SELECT 1 FROM files WHERE kind IN ('java', 'jit') OR glob('*/libj*', dso))
),

names AS (
    SELECT DISTINCT name, affects
    FROM diagnostics
    WHERE
        recording_id IN (SELECT recording_id FROM selected_recordings) AND instr(:affects, affects)
),

unrelated AS (
    SELECT name FROM names
    WHERE
        CASE
            WHEN name IN ('unnamed_cgroups', 'no_cgroup_ids')
                THEN NOT EXISTS (
                    SELECT 1 FROM owners
                    WHERE
                        path IS NULL AND NOT is_idle
                        AND owner_key IN (SELECT owner_key FROM selected_owners)
                )
            WHEN affects != 'symbols' OR name = 'dwarf_unreadable' THEN 0
            WHEN glob('python_*', name) THEN NOT (SELECT runs FROM python)
            WHEN glob('java_*', name) THEN NOT (SELECT runs FROM java)
            WHEN glob('runtime_*', name)
                THEN NOT (SELECT runs FROM python) AND NOT (SELECT runs FROM java)
            WHEN glob('jit_*', name) THEN NOT EXISTS (SELECT 1 FROM files WHERE kind = 'jit')
            WHEN glob('unwind_*', name) OR glob('*stacks_*', name)
                THEN (
                    NOT instr(:affects, 'offcpu')
                    AND NOT EXISTS (SELECT 1 FROM complete_stacks WHERE short > 0)
                )
            ELSE (SELECT dso FROM unnamed) IS NULL
        END
),

-- These name a file, which may be that of another cgroup. One of them is enough.
verdicts AS (
    SELECT name, NULL AS detail FROM unrelated WHERE NOT glob('binaries_*', name)
    UNION ALL
    SELECT
        name,
        CASE WHEN name = min(name) OVER () THEN
            'some functions have no name in ' || (SELECT dso FROM unnamed)
            || ' and maybe others; see ''cganalyze report missing'''
        END
    FROM names
    WHERE glob('binaries_*', name)
)

SELECT json_group_object(name, detail) FROM verdicts;
