-- The fleet's functions by their share of the samples, with the number of hosts that ran each.
-- symbol is '' for the unnamed rest of a file.
--
-- The values after WITH choose the time, the cgroup (with those below it) and the event, which
-- is at first the main one of most recordings.
SELECT
    event,
    100 * tupleElement(line, 2) / total AS percent,
    tupleElement(line, 1) AS samples,
    tupleElement(line, 2) AS period_sum,
    tupleElement(line, 3) AS hosts,
    tupleElement(line, 4) AS symbol,
    tupleElement(line, 5) AS dso
FROM (
    -- Old servers have no window functions: the lines are packed to get at their total.
    SELECT
        any(sampled) AS event,
        sum(periods) AS total,
        arrayJoin(groupArray(tuple(hits, periods, machines, symbol, dso))) AS line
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
            symbol,
            dso,
            any(event) AS sampled,
            count() AS hits,
            sum(weight) AS periods,
            uniqExact(host) AS machines
        FROM cgrec.profile FINAL
        WHERE
            kind = 'sample' AND event = chosen_event
            AND time >= since AND time < until
            AND (below = '/' OR startsWith(concat(cgroup, '/'), concat(below, '/')))
        GROUP BY symbol, dso
    )
)
ORDER BY period_sum DESC, symbol ASC, dso ASC
LIMIT 100;
