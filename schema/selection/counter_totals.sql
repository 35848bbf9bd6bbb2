-- counter_sums with one row per owner, counted event and method. counter_key is the first of its
-- counters. This table has a shortcut in C.
CREATE TEMP TABLE counter_totals (owner_key, counter_key, value, enabled_ns, running_ns);

INSERT INTO counter_totals
SELECT s.owner_key, min(s.counter_key), sum(s.value), sum(s.enabled_ns), sum(s.running_ns)
FROM counter_sums AS s CROSS JOIN selected_counters AS e ON s.counter_key = e.counter_key
GROUP BY s.owner_key, e.event, e.method, e.is_spare;
