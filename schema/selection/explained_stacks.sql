-- For each stack of a sleep or of its waker: what it waits for, and in which function. --frames
-- decides among which frames that is sought. Look stacks up by stack_id.
CREATE TEMP VIEW explained_stacks AS
SELECT
    k.stack_id, k.reason, k.detail, k.idle,
    iif(
        (SELECT frames FROM filters) IS NULL,
        k.symbol_id,
        (
            SELECT coalesce(p.symbol_id, p.kernel_symbol_id) FROM sleep_places AS p
            WHERE p.stack_id = k.stack_id
        )
    ) AS symbol_id
FROM _stack_wait AS k;
