-- For each recording, how many main_rows have a stack whose ending is known, and how many of
-- those stop short of their thread's root. The idle task is left out.
CREATE TEMP VIEW complete_stacks AS
SELECT e.recording_id, sum(e.samples) AS samples, sum((e.ending != 'root') * e.samples) AS short
FROM ending_sums AS e CROSS JOIN owners AS o ON e.owner_key = o.owner_key
WHERE e.ending IS NOT NULL AND NOT o.is_idle
GROUP BY e.recording_id;
