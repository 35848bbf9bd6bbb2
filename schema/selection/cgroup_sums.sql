-- main_rows summed by owner. Like all sums here, its rows may repeat.
CREATE TEMP VIEW cgroup_sums AS
SELECT owner_key, bucket, samples, period_sum FROM stored_cgroup_sums
UNION ALL
SELECT owner_key, bucket, samples, period FROM main_rows WHERE NOT has_sums;
