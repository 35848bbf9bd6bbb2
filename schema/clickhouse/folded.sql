-- The fleet's stacks, as `cganalyze export --format folded` writes them: cgroup, thread and
-- frames, then the weight. That format has no quoting, so its own signs become \xNN in names.
--
-- The values after WITH choose the time, the cgroup (with those below it) and the event, which
-- is at first the main one of most recordings.
WITH
    toDateTime(0) AS since,
    toDateTime('2100-01-01 00:00:00') AS until,
    '/' AS below,
    (
        SELECT any(event)
        FROM (
            SELECT event FROM cgrec.profile
            WHERE kind = 'recording' AND event != ''
            GROUP BY event
            ORDER BY uniqExact(recording) DESC, event ASC
            LIMIT 1
        )
    ) AS chosen_event
SELECT concat(arrayStringConcat(arrayMap(
    name ->  -- noqa: PRS
    replaceRegexpOne(replaceAll(name, '\x3b', '\\x3b'), ' ([0-9.]*)$', '\\\\x20\\1'),
    arrayConcat([
        multiIf(is_idle, '[idle]', cgroup_id = 0, '[no cgroup]', cgroup_label) AS root,
        if(comm = '', '[unknown]', comm) AS thread
    ], stack)
), '\x3b'), ' ', toString(sum(weight))) AS line
FROM cgrec.profile FINAL
WHERE
    kind = 'sample' AND event = chosen_event
    AND time >= since AND time < until
    AND (below = '/' OR startsWith(concat(cgroup, '/'), concat(below, '/')))
GROUP BY root, thread, stack
FORMAT TabSeparatedRaw  -- noqa: PRS
