-- The CPU quota that throttled each selected cgroup: its own or an ancestor's, whichever did most.
CREATE TEMP TABLE cpu_quotas (owner_key INTEGER PRIMARY KEY, limit_key, culprit);

WITH quotas AS MATERIALIZED (
    SELECT owner_key, 1.0 * quota_ns / period_ns AS cpus, total(throttled_ns) AS throttled_ns
    FROM (
        SELECT s.owner_key, s.quota_ns, s.period_ns, s.throttled_ns
        FROM interval_blocks AS g CROSS JOIN _throttling_sum AS s ON g.segment_id = s.segment_id
        UNION ALL
        SELECT t.owner_key, t.quota_ns, t.period_ns, t.throttled_ns * (i.reached - i.skipped)
        FROM selected_intervals AS i
        CROSS JOIN _throttling_row AS t ON t.row_id BETWEEN i.first_row AND i.last_row
        WHERE i.kind = 'throttling' AND NOT i.has_sums
    )
    WHERE quota_ns IS NOT NULL
    GROUP BY owner_key, cpus
),

worst AS (
    SELECT l.owner_key, q.owner_key AS limit_key, q.cpus, max(q.throttled_ns - l.distance)
    FROM quotas AS q CROSS JOIN lineage AS l ON q.owner_key = l.ancestor_key
    GROUP BY l.owner_key
)

INSERT INTO cpu_quotas
SELECT w.owner_key, w.limit_key, printf('quota %.3g CPUs of %s', w.cpus, o.label)
FROM worst AS w CROSS JOIN owners AS o ON w.limit_key = o.owner_key;
