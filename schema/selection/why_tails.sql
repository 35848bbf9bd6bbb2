-- For each of running_lines, the number of its waits for a CPU and the longest. wait_tails has
-- these too, but its percentiles cost as much as all the rest of `report why`.
CREATE TEMP TABLE why_tails (line INTEGER PRIMARY KEY, count, max_ns);

INSERT INTO why_tails
SELECT r.line, sum(h.count), max(min(h.max_ns, h.high_ns))
FROM wait_bucket_sums AS h CROSS JOIN running_lines AS r ON h.owner_key = r.owner_key
WHERE h.count > 0
GROUP BY r.line;
