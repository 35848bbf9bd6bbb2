-- Each symbol with its file. Look symbols up by symbol_id. The view has no join, since SQLite would
-- then read all symbols for a LEFT JOIN with it.
CREATE TEMP VIEW function_names AS
SELECT
    y.symbol_id,
    y.name AS symbol,
    (SELECT b.dso FROM binaries AS b WHERE b.binary_id = y.binary_id) AS dso,
    (SELECT b.build_id FROM binaries AS b WHERE b.binary_id = y.binary_id) AS build_id,
    y.function_start,
    y.kind,
    -- As a table shows it, and as a user may give it: main, postgres+0x4a10 or [libc.so.6].
    coalesce(
        y.name,
        (
            SELECT printf(
                CASE
                    WHEN y.function_start IS NOT NULL THEN '%s+0x%x'
                    WHEN glob('[[]*', b.dso) THEN '%s'
                    ELSE '[%s]'
                END,
                substr(b.dso, length(rtrim(b.dso, replace(b.dso, '/', ''))) + 1), y.function_start
            )
            FROM binaries AS b
            WHERE b.binary_id = y.binary_id
        ),
        '[unknown]'
    ) AS shown_name
FROM _symbol AS y;
