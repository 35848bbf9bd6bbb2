-- Deletes what is left of :recording_id once its segments and its stacks are gone.

UPDATE _owner SET uses = uses - 1
WHERE owner_key IN (SELECT cgroup_uid FROM cgroups WHERE recording_id = :recording_id);

DELETE FROM _owner
WHERE
    uses = 0 AND owner_key IN (SELECT cgroup_uid FROM cgroups WHERE recording_id = :recording_id);

-- The idle task and "no cgroup" go with their cgroup, or else with the id_space.
DELETE FROM _owner
WHERE
    id_space = (SELECT id_space FROM _run WHERE recording_id = :recording_id) AND cgroup_id IS NULL
    AND iif(
        cgroup_uid IS NULL,
        NOT EXISTS (
            SELECT 1 FROM _run AS r
            WHERE r.id_space = _owner.id_space AND r.recording_id != :recording_id
        ),
        NOT EXISTS (SELECT 1 FROM _owner AS o WHERE o.owner_key = _owner.cgroup_uid)
    );

DELETE FROM _task
WHERE
    task_key >= (SELECT first_task_key FROM _run WHERE recording_id = :recording_id)
    AND task_key <= (SELECT last_task_key FROM _run WHERE recording_id = :recording_id);

DELETE FROM _usage WHERE recording_id = :recording_id;
DELETE FROM _field WHERE recording_id = :recording_id;
DELETE FROM _run WHERE recording_id = :recording_id;
DELETE FROM binaries WHERE recording_id = :recording_id;
DELETE FROM counters WHERE recording_id = :recording_id;
DELETE FROM diagnostics WHERE recording_id = :recording_id;
DELETE FROM cgroups WHERE recording_id = :recording_id;
DELETE FROM events WHERE recording_id = :recording_id;
DELETE FROM recordings WHERE recording_id = :recording_id;
