-- The fleet's cgroups by their share of the samples, with their counts: one row per boot and cgroup
-- id, with idle time apart. Columns are named as in `cganalyze report top`, but what was not
-- counted is 0.
--
-- The values after WITH choose the time, the cgroup (with those below it) and the event, which
-- is at first the main one of most recordings.
SELECT
    tupleElement(line, 1) AS host,
    tupleElement(line, 2) AS label,
    tupleElement(line, 3) AS cgroup,
    tupleElement(line, 4) AS cgroup_id,
    event,
    100 * tupleElement(line, 6) / total AS percent,
    tupleElement(line, 5) AS samples,
    tupleElement(line, 6) AS period_sum,
    tupleElement(line, 7) AS cpu_ns,
    tupleElement(line, 8) AS context_switches,
    tupleElement(line, 9) AS page_faults,
    tupleElement(line, 10) AS cycles,
    tupleElement(line, 11) AS instructions,
    tupleElement(line, 12) AS scaled
FROM (
    -- Old servers have no window functions: the lines are packed to get at their total.
    SELECT
        any(sampled) AS event,
        sum(periods) AS total,
        arrayJoin(groupArray(tuple(
            host, label, path, id, hits, periods, clock, switches, faults, cyc, ins, estimated
        ))) AS line
    FROM (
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
        SELECT
            host,
            if(is_idle, 0, cgroup_id) AS id,
            any(chosen_event) AS sampled,
            max(multiIf(is_idle, '[idle]', cgroup_id = 0, '[no cgroup]', cgroup_label)) AS label,
            max(if(is_idle, '', cgroup)) AS path,
            countIf(kind = 'sample') AS hits,
            sumIf(weight, kind = 'sample') AS periods,
            sumIf(weight, kind = 'count' AND event = 'cpu-clock') AS clock,
            sumIf(weight, kind = 'count' AND event = 'context-switches') AS switches,
            sumIf(weight, kind = 'count' AND event = 'page-faults') AS faults,
            sumIf(weight, kind = 'count' AND event = 'cycles') AS cyc,
            sumIf(weight, kind = 'count' AND event = 'instructions') AS ins,
            max(scaled) AS estimated
        FROM cgrec.profile FINAL
        WHERE
            (kind = 'count' OR (kind = 'sample' AND event = chosen_event))
            AND time >= since AND time < until
            AND (below = '/' OR startsWith(concat(cgroup, '/'), concat(below, '/')))
        GROUP BY host, if(boot_id = '', recording, boot_id), is_idle, id
    )
)
ORDER BY period_sum DESC, samples DESC, cpu_ns DESC, label ASC, host ASC
LIMIT 100;
