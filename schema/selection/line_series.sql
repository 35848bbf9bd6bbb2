-- For each line of a report, the weight of shown_event: in all, in its fullest bucket, and in each
-- bucket as a JSON array. This table has a shortcut in C.
CREATE TEMP TABLE line_series (line, samples, period_sum, peak, period_sums);

WITH amounts AS (
    SELECT s.owner_key, s.bucket, s.samples, s.period_sum
    FROM shown_event AS e CROSS JOIN cgroup_sums AS s
    WHERE NOT e.is_counted
    UNION ALL
    SELECT n.owner_key, n.bucket, 0, n.value
    FROM shown_event AS e CROSS JOIN shown_counts AS n
    WHERE e.is_counted
),

buckets AS (
    SELECT r.line, a.bucket, sum(a.samples) AS samples, sum(a.period_sum) AS period_sum
    FROM amounts AS a CROSS JOIN report_lines AS r ON a.owner_key = r.owner_key
    GROUP BY r.line, a.bucket
),

lines AS (
    SELECT
        line, sum(samples) AS samples, sum(period_sum) AS period_sum, max(period_sum) AS peak,
        json_group_object('at' || bucket, period_sum) AS filled
    FROM buckets
    GROUP BY line
)

INSERT INTO line_series
SELECT
    l.line, l.samples, l.period_sum, l.peak,
    (
        SELECT json_group_array(coalesce(json_extract(l.filled, '$.at' || b.bucket), 0))
        FROM time_buckets AS b
    )
FROM lines AS l;
