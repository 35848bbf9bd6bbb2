-- The sampled events of the selected recordings: all of them, or the one that --event names. The
-- parts of a hybrid event have the name of the whole, unless --event names one of them.
CREATE TEMP TABLE selected_events AS
WITH listed AS NOT MATERIALIZED (
    SELECT e.*, coalesce(h.whole_name, e.name) AS whole_name
    FROM selected_recordings AS r
    CROSS JOIN events AS e ON r.recording_id = e.recording_id
    LEFT JOIN hybrid_events AS h ON e.name = h.name
),

-- `cycles` may be the name of a count. It then stands for the sampled `cycles:P` as well.
chosen AS MATERIALIZED (
    SELECT
        CASE
            WHEN f.event IS NOT NULL THEN coalesce(
                (SELECT f.event FROM listed AS e WHERE f.event IN (e.name, e.whole_name)),
                (
                    SELECT max(e.whole_name) FROM listed AS e
                    WHERE
                        substr(e.whole_name, 1, length(f.event) + 1)
                        IN (f.event || ':', f.event || '/')
                    HAVING count(DISTINCT e.whole_name) = 1
                ),
                f.event
            )
        END AS event
    FROM filters AS f
)

SELECT
    e.event_key,
    e.recording_id,
    e.event_index,
    coalesce(c.event, e.whole_name) AS name,
    e.unit,
    e.sample_count,
    e.period_sum
FROM chosen AS c CROSS JOIN listed AS e
WHERE c.event IS NULL OR c.event IN (e.name, e.whole_name);

CREATE UNIQUE INDEX _selected_events_by_key ON selected_events (event_key);
