-- The counter_sums of shown_event, if that is a counted one.
CREATE TEMP VIEW shown_counts AS
SELECT owner_key, bucket, value
FROM counter_sums
WHERE
    value IS NOT NULL
    AND counter_key IN (
        SELECT c.counter_key
        FROM shown_event AS e CROSS JOIN selected_counters AS c ON e.name = c.event
        WHERE e.is_counted
    );
