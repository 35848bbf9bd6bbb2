-- The owners whose line in why_ranking has a row for running or for waiting.
CREATE TEMP TABLE running_lines (owner_key INTEGER PRIMARY KEY, line);

INSERT INTO running_lines
SELECT owner_key, line FROM report_lines
WHERE line IN (SELECT line FROM why_ranking WHERE state != 'blocked');
