-- wait_sums without rows that repeat. This table has a shortcut in C.
CREATE TEMP TABLE wait_totals (owner_key INTEGER, cause, other_key INTEGER, other_comm, wait_ns);

INSERT INTO wait_totals
SELECT owner_key, cause, other_key, other_comm, sum(wait_ns)
FROM wait_sums
GROUP BY owner_key, other_key, cause, other_comm;
