-- Before the binaries of :recording_id are deleted: the symbols that other recordings still use get
-- the same binary of the latest of those, which is likely to stay longest.
WITH heirs AS MATERIALIZED (
    SELECT
        b.binary_id,
        (
            SELECT h.binary_id
            FROM _run AS r CROSS JOIN binaries AS h ON r.recording_id = h.recording_id
            WHERE
                r.dictionary_id = k.dictionary_id AND r.recording_id != k.recording_id
                AND h.dso = b.dso AND h.build_id IS b.build_id AND h.runtime IS b.runtime
            ORDER BY r.recording_id DESC
            LIMIT 1
        ) AS heir_id
    FROM _run AS k CROSS JOIN binaries AS b ON k.recording_id = b.recording_id
    WHERE k.recording_id = :recording_id
),

used AS (
    SELECT first_id, last_id FROM _usage
    WHERE recording_id = :recording_id AND table_name = '_symbol'
)

UPDATE _symbol
SET binary_id = (SELECT h.heir_id FROM heirs AS h WHERE h.binary_id = _symbol.binary_id)
WHERE
    symbol_id BETWEEN (SELECT first_id FROM used) AND (SELECT last_id FROM used)
    AND binary_id IN (SELECT binary_id FROM binaries WHERE recording_id = :recording_id);
