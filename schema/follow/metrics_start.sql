-- The scratch tables of metrics_add.sql, and a view for metrics_text.sql.

CREATE TEMP TABLE counted (  -- How much of the open recording is in the counters.
    kind TEXT PRIMARY KEY,  -- As in _interval; or sample; or the name of a diagnostic.
    last INTEGER NOT NULL   -- The last row's id, or the diagnostic's count.
);

CREATE TEMP TABLE new_segments (segment_id INTEGER PRIMARY KEY, is_whole INTEGER);
CREATE TEMP TABLE new_intervals (segment_id, kind, first_row, last_row);
CREATE TEMP TABLE new_waits (owner_key, cause, other_key, wait_ns);
CREATE TEMP TABLE new_totals (name, owner_key, labels, value, is_major);
CREATE TEMP TABLE owner_paths (owner_key INTEGER PRIMARY KEY, cgroup TEXT);

CREATE TEMP VIEW series AS
SELECT
    m.name,
    'cgroup="' || m.cgroup || '"' || c.labels || m.labels AS labels,
    printf('%d.%06d', m.value / 1000000000, m.value / 1000 % 1000000) AS seconds
FROM _metric AS m CROSS JOIN _metric_cgroup AS c ON m.cgroup = c.cgroup;
