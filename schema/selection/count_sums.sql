-- One row per owner and counted event. BPF sees every cgroup that runs but stores no zeros, so they
-- are put back here.
CREATE TEMP VIEW count_sums AS
WITH described AS MATERIALIZED (
    SELECT s.*, e.id_space, e.event, e.method
    FROM counter_totals AS s CROSS JOIN selected_counters AS e ON s.counter_key = e.counter_key
),

complete AS MATERIALIZED (
    SELECT min(counter_key) AS counter_key, id_space, event
    FROM described
    WHERE method = 'bpf' AND value >= 0
    GROUP BY id_space, event
),

zeros AS (
    SELECT o.owner_key, e.counter_key
    FROM (SELECT DISTINCT owner_key, id_space FROM described) AS o
    CROSS JOIN complete AS e ON o.id_space = e.id_space
    WHERE o.owner_key || ' ' || e.event NOT IN (SELECT owner_key || ' ' || event FROM described)
)

SELECT n.*, e.event, e.unit, e.method, e.usual_name, e.is_spare
FROM (
    SELECT * FROM counter_totals
    UNION ALL
    SELECT *, 0, NULL, NULL FROM zeros
) AS n
CROSS JOIN selected_counters AS e ON n.counter_key = e.counter_key;
