-- Makes room for the current schema in a database of version 1. The other tables are unchanged.

DROP VIEW IF EXISTS samples;
DROP VIEW IF EXISTS _stack_top;
DROP VIEW IF EXISTS _stack_list;
DROP VIEW IF EXISTS stack_frames;
DROP VIEW IF EXISTS trace_fields;
DROP VIEW IF EXISTS counts;
DROP VIEW IF EXISTS waits;
DROP VIEW IF EXISTS throttling;
DROP TABLE _symbol_sum;
DROP TABLE _cgroup_sum;

ALTER TABLE binaries RENAME TO _v1_binaries;
ALTER TABLE cgroups RENAME TO _v1_cgroups;
ALTER TABLE _run RENAME TO _v1_run;
ALTER TABLE _context RENAME TO _v1_context;
ALTER TABLE _stack RENAME TO _v1_stack;
ALTER TABLE _trunk RENAME TO _v1_trunk;
ALTER TABLE _symbol RENAME TO _v1_symbol;
ALTER TABLE _count RENAME TO _v1_count;
ALTER TABLE _wait RENAME TO _v1_wait;
ALTER TABLE _throttling RENAME TO _v1_throttling;
