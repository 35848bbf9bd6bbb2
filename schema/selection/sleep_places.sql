-- Where a thread with a given stack sleeps. Look stacks up by stack_id.
CREATE TEMP VIEW sleep_places AS
SELECT
    k.stack_id,
    (
        -- The innermost named function outside the C library, else the one inside it.
        SELECT f.symbol_id
        FROM selected_frames AS f CROSS JOIN binaries AS b ON f.binary_id = b.binary_id
        WHERE f.stack_id = k.stack_id AND f.kind != 'kernel' AND f.symbol != '[truncated]'
        ORDER BY glob('*/libc[.-]*', b.dso) OR glob('*/libpthread*', b.dso), f.depth
    ) AS symbol_id,
    (
        SELECT f.symbol_id
        FROM selected_frames AS f
        WHERE
            f.stack_id = k.stack_id AND f.kind = 'kernel'
            AND f.symbol NOT IN ('[truncated]', '__schedule', 'out_of_line_wait_on_bit')
            AND NOT glob('schedule*', f.symbol) AND NOT glob('io_schedule*', f.symbol)
            AND NOT glob('wait_for_completion*', f.symbol)
        ORDER BY f.depth
    ) AS kernel_symbol_id
FROM _stack AS k;
