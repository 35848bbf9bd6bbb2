-- cgroup_sums with one row per owner. This table has a shortcut in C.
CREATE TEMP TABLE sample_totals (owner_key INTEGER PRIMARY KEY, samples, period_sum);

INSERT INTO sample_totals
SELECT owner_key, sum(samples), sum(period_sum) FROM cgroup_sums GROUP BY owner_key;
