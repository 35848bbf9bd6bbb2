-- What changed between the two sides of `cganalyze diff`. It runs in a scratch database, where
-- `sides` has the rows of side.sql; docs/analyzing.md explains the columns.
--
-- @table event:caption change_per_second:signed,as=CHANGE change_percent:signed,as=BY
-- @table before_per_second:optional,as=BEFORE after_per_second:optional,as=AFTER verdict
-- @table workload reason:optional symbol:named,as=FUNCTION dso:optional,as=FILE nearby_frames:below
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
        workload, is_idle, event, unit, is_exact, symbol, max(dso) AS dso, function_start, stack,
        reason, waits_for_work,
        sum(iif(is_after, 0, samples)) AS before_samples,
        sum(iif(is_after, samples, 0)) AS after_samples,
        total(iif(is_after, 0, rate)) AS before_per_second,
        total(iif(is_after, rate, 0)) AS after_per_second,
        max(iif(is_after, NULL, span_ns)) AS before_ns,
        max(iif(is_after, span_ns, NULL)) AS after_ns,
        -- A rate from n samples is uncertain by 1 / sqrt(n) of itself.
        sqrt(total(rate * rate / samples)) AS deviation
    FROM matched
    -- A file's folder may change with each release; only unnamed code is known by the whole path.
    GROUP BY
        workload, is_idle, event, symbol, iif(symbol IS NULL, dso, NULL), function_start, stack,
        reason, waits_for_work
),

-- Hosts may be recorded for different times. A side without the row is taken at its longest.
spanned AS (
    SELECT
        *,
        1.0 * coalesce(before_ns, (SELECT max(s.span_ns) FROM sides AS s WHERE NOT s.is_after))
        AS before_span_ns,
        1.0 * coalesce(after_ns, (SELECT max(s.span_ns) FROM sides AS s WHERE s.is_after))
        AS after_span_ns
    FROM compared
),

-- A side that is too short for any sample is uncertain too: by what the common rate gives in it.
bounded AS (
    SELECT
        *,
        max(deviation, coalesce(
            (before_per_second * before_span_ns + after_per_second * after_span_ns)
            / sqrt((before_samples + after_samples) * before_span_ns * after_span_ns),
            0
        )) AS uncertainty
    FROM spanned
),

judged AS (
    SELECT
        *,
        after_per_second - before_per_second AS change_per_second,
        -- Counts and sleeps are measured, not sampled, so all but the slightest change is real.
        abs(after_per_second - before_per_second)
        <= iif(is_exact, before_per_second / 1000, 3 * uncertainty) AS is_noise,
        before_per_second + after_per_second
        >= total(before_per_second + after_per_second) OVER (PARTITION BY workload, event) / 100
        AS is_common
    FROM bounded
),

-- Stacks are written innermost first, so a stack shares the most frames with one of its two
-- neighbours in the order of their text. A common stack is set against other common ones only.
parted AS (
    SELECT
        *,
        max(
            shared_frames(stack, lag(stack) OVER common),
            shared_frames(stack, lead(stack) OVER common),
            iif(is_common, 0, shared_frames(stack, lag(stack) OVER any_stack)),
            iif(is_common, 0, shared_frames(stack, lead(stack) OVER any_stack))
        ) AS depth
    FROM judged
    WINDOW
        common AS (PARTITION BY workload, event, is_common ORDER BY stack),
        any_stack AS (PARTITION BY workload, event ORDER BY stack)
)

SELECT
    workload,
    is_idle,
    coalesce(frames_between(stack, depth, depth), symbol) AS symbol,
    dso,
    event,
    unit,
    before_samples,
    after_samples,
    before_per_second,
    after_per_second,
    change_per_second,
    100 * change_per_second / before_per_second AS change_percent,
    is_noise,
    CASE
        WHEN is_noise THEN 'noise'
        WHEN before_per_second = 0 THEN 'new'
        WHEN after_per_second = 0 THEN 'gone'
        WHEN change_per_second > 0 THEN 'more'
        ELSE 'less'
    END AS verdict,
    function_start,
    replace(stack, char(10), ' < ') AS stack,
    replace(frames_between(stack, depth - 6, depth + 4), char(10), ' < ') AS nearby_frames,
    reason
FROM parted
-- On a full machine one workload's gain is another's loss: the gain is the news.
ORDER BY
    is_noise, is_idle OR waits_for_work, max(1.5 * change_per_second, -change_per_second) DESC,
    workload, symbol, stack, reason
LIMIT :limit;
