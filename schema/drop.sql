-- Removes the recording whose row of _run is in the temporary table `doomed`.

DELETE FROM _field_value
WHERE
    sample_id BETWEEN (SELECT first_sample_id FROM doomed) AND (SELECT last_sample_id FROM doomed);

DELETE FROM _sample
WHERE
    sample_id BETWEEN (SELECT first_sample_id FROM doomed) AND (SELECT last_sample_id FROM doomed);

DELETE FROM _stack
WHERE stack_id BETWEEN (SELECT first_stack_id FROM doomed) AND (SELECT last_stack_id FROM doomed);

DELETE FROM _trunk
WHERE trunk_id BETWEEN (SELECT first_trunk_id FROM doomed) AND (SELECT last_trunk_id FROM doomed);

DELETE FROM _frame
WHERE frame_id BETWEEN (SELECT first_frame_id FROM doomed) AND (SELECT last_frame_id FROM doomed);

DELETE FROM _cgroup_sum
WHERE event_key IN (
    SELECT event_key FROM events WHERE recording_id = (SELECT recording_id FROM doomed)
);

DELETE FROM _symbol_sum
WHERE event_key IN (
    SELECT event_key FROM events WHERE recording_id = (SELECT recording_id FROM doomed)
);

DELETE FROM _count
WHERE counter_key IN (
    SELECT counter_key FROM counters WHERE recording_id = (SELECT recording_id FROM doomed)
);

DELETE FROM _context WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM _symbol WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM _field WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM _wait WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM _throttling WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM _run WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM binaries WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM counters WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM diagnostics WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM cgroups WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM events WHERE recording_id = (SELECT recording_id FROM doomed);
DELETE FROM recordings WHERE recording_id = (SELECT recording_id FROM doomed);
