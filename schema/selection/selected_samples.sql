-- The samples that the filters leave, of every selected event. A sample without a time is in no
-- time window.
-- @streamed
SELECT
    s.sample_id,
    c.recording_id,
    c.event_key,
    c.cgroup_key,
    c.is_idle,
    iif(c.is_idle, -2 * c.recording_id, coalesce(c.cgroup_key, 1 - 2 * c.recording_id))
    AS owner_key,
    c.pid,
    c.tid,
    c.comm,
    c.process,
    s.context_id,
    s.stack_id,
    s.cpu,
    s.time_ns,
    s.time_ns + r.offset_ns AS axis_ns,
    coalesce(s.period, c.usual_period) AS period
FROM selected_recordings AS r
CROSS JOIN _run AS k ON r.recording_id = k.recording_id
CROSS JOIN _sample AS s ON s.sample_id BETWEEN k.first_sample_id AND k.last_sample_id
CROSS JOIN _context AS c ON s.context_id = c.context_id
WHERE
    (:event IS NULL OR c.event_key IN (SELECT event_key FROM selected_events))
    AND (
        coalesce(:cgroup, :cgroup_glob) IS NULL
        OR c.cgroup_key IN (SELECT cgroup_key FROM selected_cgroups)
    )
    AND (coalesce(:from_ns, :to_ns) IS NULL OR (s.time_ns >= r.from_ns AND s.time_ns < r.to_ns))
