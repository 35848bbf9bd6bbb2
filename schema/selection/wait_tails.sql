-- How long the single waits of each line were. A percentile is interpolated within its bucket.
CREATE TEMP TABLE wait_tails (line INTEGER PRIMARY KEY, count, p50_ns, p99_ns, max_ns);

WITH by_owner AS (
    SELECT owner_key, low_ns, sum(count) AS count, max(min(max_ns, high_ns)) AS max_ns
    FROM wait_bucket_sums
    WHERE count > 0
    GROUP BY owner_key, low_ns
),

by_line AS (
    SELECT
        r.line, b.low_ns, sum(b.count) AS count, max(b.max_ns) AS max_ns,
        total(sum(b.count)) OVER (PARTITION BY r.line ORDER BY b.low_ns) AS so_far,
        total(sum(b.count)) OVER (PARTITION BY r.line) AS in_all
    FROM by_owner AS b CROSS JOIN report_lines AS r ON b.owner_key = r.owner_key
    GROUP BY r.line, b.low_ns
),

-- How many of the bucket's waits are longer than each percentile; negative in a bucket below it.
ranked AS (
    SELECT
        *,
        so_far - cast((in_all + 1) / 2 AS INTEGER) AS above_p50,
        so_far - cast((in_all * 99 + 99) / 100 AS INTEGER) AS above_p99,
        1.0 * (max_ns - low_ns) / count AS step_ns
    FROM by_line
)

INSERT INTO wait_tails
SELECT
    line,
    sum(count),
    min(cast(max_ns - above_p50 * step_ns AS INTEGER)) FILTER (
        WHERE above_p50 BETWEEN 0 AND count - 1
    ),
    min(cast(max_ns - above_p99 * step_ns AS INTEGER)) FILTER (
        WHERE above_p99 BETWEEN 0 AND count - 1
    ),
    max(max_ns)
FROM ranked
GROUP BY line;
