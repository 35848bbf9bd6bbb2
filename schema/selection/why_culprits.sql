-- For each row of why_ranking, the culprit of most of its time.
--
-- Threads that queue for a lock wake each other in turn, so most of their time is ended by fellow
-- sufferers. The holder is the function that ends much more waiting than it does itself.
CREATE TEMP TABLE why_culprits AS
WITH blame AS (
    SELECT
        row_key, reason, culprit_key, limit_text, culprit_function,
        iif(count(DISTINCT culprit_comm) = 1, min(culprit_comm), NULL) AS culprit_comm,
        sum(time_ns) AS time_ns, max(inferred) AS inferred,
        sum(sum(time_ns)) OVER (PARTITION BY row_key) AS row_ns,
        sum(sum(time_ns)) OVER (PARTITION BY row_key, culprit_key) AS cgroup_ns
    FROM why_blame
    GROUP BY
        row_key, culprit_key, limit_text, culprit_function,
        iif(culprit_function IS NULL, culprit_comm, NULL)
),

judged AS (
    SELECT
        b.*,
        b.reason = 'lock' AND b.time_ns > b.row_ns / 200
        AND b.time_ns > 2 * (
            SELECT total(p.time_ns) FROM why_blame AS p
            WHERE
                p.row_key = b.row_key AND p.function = b.culprit_function
                AND p.owner_key = b.culprit_key
        ) AS is_holder
    FROM blame AS b
    -- A task that ended a few sleeps is not to blame for all those that timers ended.
    WHERE
        b.culprit_key IS NOT NULL
        AND (b.reason IN ('lock', 'neighbour') OR b.cgroup_ns > b.row_ns / 10)
),

ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY row_key
            ORDER BY
                iif(is_holder, time_ns, 0) DESC, cgroup_ns DESC, time_ns DESC,
                culprit_function, culprit_comm
        ) AS place
    FROM judged
)

SELECT
    r.row_key, r.culprit_key, r.culprit_comm, r.inferred,
    r.culprit_function AS culprit_symbol,
    coalesce(
        r.limit_text, o.label || coalesce(': ' || coalesce(r.culprit_function, r.culprit_comm), '')
    ) AS culprit
FROM ranked AS r CROSS JOIN _owner AS o ON r.culprit_key = o.owner_key
WHERE r.place = 1;

CREATE UNIQUE INDEX _why_culprits_by_row ON why_culprits (row_key);
