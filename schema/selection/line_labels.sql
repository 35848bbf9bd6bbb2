-- The columns with which a report says whose line it is. Join on `line = l.rowid`, and select l.*.
CREATE TEMP TABLE line_labels (label, cgroup, cgroup_id, is_idle, host, recording_id);

INSERT INTO line_labels (rowid, label, cgroup, cgroup_id, is_idle, host, recording_id)
SELECT line, label, cgroup, cgroup_id, is_idle, host, min(recording_id)
FROM report_lines
GROUP BY line;
