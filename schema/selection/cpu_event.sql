-- One row if the main event's samples say where CPU time goes.
CREATE TEMP TABLE cpu_event AS
SELECT name, unit
FROM main_events
WHERE name != 'offcpu-time' AND (unit = 'ns' OR glob('*cycles*', name))
LIMIT 1;
