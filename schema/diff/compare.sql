-- What changed between the two sides of `cganalyze diff`. It runs in a scratch database, where
-- `sides` has the rows of side.sql; docs/analyzing.md explains the columns.
--
-- @table event:caption change_per_second:signed,as=CHANGE change_percent:signed,as=BY
-- @table before_per_second:optional,as=BEFORE after_per_second:optional,as=AFTER verdict
-- @table workload symbol:named,as=FUNCTION dso:optional,as=FILE
WITH named AS (
    SELECT
        *,
        coalesce(without_pod_suffix(pod_label) || substr(label, length(pod_label) + 1), label)
        AS name
    FROM sides
),

lasting AS (
    SELECT name FROM named GROUP BY name HAVING min(is_after) != max(is_after)
),

-- A name with an id in it that did not last is matched by its shape and its busiest process.
matched AS (
    SELECT
        *,
        iif(
            name = without_ids(name) OR name IN (SELECT name FROM lasting),
            name,
            coalesce(without_ids(name), '#*') || coalesce(' (' || process || ')', '')
        ) AS workload
    FROM named
),

compared AS (
    SELECT
        workload,
        is_idle,
        symbol,
        max(dso) AS dso,
        sum(iif(is_after, 0, samples)) AS before_samples,
        sum(iif(is_after, samples, 0)) AS after_samples,
        total(iif(is_after, 0, rate)) AS before_per_second,
        total(iif(is_after, rate, 0)) AS after_per_second,
        total(iif(is_after, rate, -rate)) AS change_per_second,
        -- A rate from n samples is uncertain by 1 / sqrt(n) of itself.
        sqrt(total(rate * rate / samples)) AS deviation
    FROM matched
    -- A file's folder may change with each release; only unnamed code is known by the whole path.
    GROUP BY workload, is_idle, symbol, iif(symbol IS NULL, dso, NULL)
),

judged AS (
    SELECT *, abs(change_per_second) <= 3 * deviation AS is_noise FROM compared
)

SELECT
    workload,
    is_idle,
    symbol,
    dso,
    :event AS event,
    :unit AS unit,
    before_samples,
    after_samples,
    before_per_second,
    after_per_second,
    change_per_second,
    100 * change_per_second / before_per_second AS change_percent,
    is_noise,
    CASE
        WHEN is_noise THEN 'noise'
        WHEN before_samples = 0 THEN 'new'
        WHEN after_samples = 0 THEN 'gone'
        WHEN change_per_second > 0 THEN 'more'
        ELSE 'less'
    END AS verdict
FROM judged
-- On a full machine one workload's gain is another's loss: the gain is the news.
ORDER BY is_noise, is_idle, max(1.5 * change_per_second, -change_per_second) DESC, workload, symbol
LIMIT :limit;
