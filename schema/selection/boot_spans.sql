-- How much time is selected in each boot.
CREATE TEMP TABLE boot_spans AS
SELECT id_space, coalesce(sum(span_ns), 0) AS span_ns FROM selected_recordings GROUP BY id_space;
