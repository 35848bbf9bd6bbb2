-- Deletes :segment_id, except for the tables of row_kinds.c. The block that it is in, :block_id or
-- 0, goes too; its other segments stay.

DELETE FROM _field_value
WHERE
    sample_id >= (SELECT first_sample_id FROM _segment WHERE segment_id = :segment_id)
    AND sample_id <= (SELECT last_sample_id FROM _segment WHERE segment_id = :segment_id);

DELETE FROM _sleep
WHERE
    sample_id >= (SELECT first_sample_id FROM _segment WHERE segment_id = :segment_id)
    AND sample_id <= (SELECT last_sample_id FROM _segment WHERE segment_id = :segment_id);

DELETE FROM _sample
WHERE
    sample_id >= (SELECT first_sample_id FROM _segment WHERE segment_id = :segment_id)
    AND sample_id <= (SELECT last_sample_id FROM _segment WHERE segment_id = :segment_id);

DELETE FROM _context
WHERE
    context_id >= (SELECT first_context_id FROM _segment WHERE segment_id = :segment_id)
    AND context_id <= (SELECT last_context_id FROM _segment WHERE segment_id = :segment_id);

DELETE FROM _interval WHERE segment_id = :segment_id;
DELETE FROM _slice WHERE segment_id = :segment_id;
DELETE FROM _slice_sum WHERE segment_id = :segment_id;
DELETE FROM _function_sum WHERE segment_id = :segment_id;
DELETE FROM _unnamed_sum WHERE segment_id = :segment_id;
DELETE FROM _ending_sum WHERE segment_id = :segment_id;
DELETE FROM _sleep_sum WHERE segment_id = :segment_id;
DELETE FROM _blame_sum WHERE segment_id IN (:segment_id, :block_id);
DELETE FROM _owner_sum WHERE segment_id IN (:segment_id, :block_id);
DELETE FROM _segment WHERE segment_id IN (:segment_id, :block_id);
UPDATE _segment SET parent_id = NULL WHERE parent_id = :block_id;
