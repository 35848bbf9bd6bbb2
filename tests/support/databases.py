"""Comparing databases, whatever keys their rows happened to get."""
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from support.programs import CGANALYZE, run

PER_RECORDING = ("recordings", "events", "counters", "diagnostics", "cgroups", "samples", "sleeps",
                 "trace_fields", "counts", "waits", "wait_histogram", "throttling", "resources",
                 "oom_kills", "exits", "threads", "processes")
FRAME_COLUMNS = 'symbol, dso, build_id, "offset", file, line, inlined, kind, function_start'


def is_key(column):
    return column.endswith("_key") or column in ("cgroup_uid", "sample_id", "recording_id")


def facts(db, leave_out=()):
    """By view, how often each row occurs. A row names its recording by origin, and has its stacks
    spelled out. `leave_out` has views and columns."""
    stacks = defaultdict(tuple, {id: (ending,) for id, ending in db.rows("SELECT * FROM stacks")})
    for id, *frame in db.rows(f"SELECT stack_id, {FRAME_COLUMNS} FROM stack_frames "
                              "ORDER BY stack_id, depth"):
        stacks[id] += (tuple(frame),)
    found = {}
    for view in set(PER_RECORDING) - set(leave_out):
        columns = [name for name in db.column(f"SELECT name FROM pragma_table_info('{view}')")
                   if not is_key(name) and name not in leave_out]
        rows = db.rows(f"SELECT {', '.join(f'v.{name}' for name in columns)}, r.origin "
                       f"FROM {view} AS v JOIN recordings AS r USING (recording_id)")
        found[view] = Counter(
            tuple(stacks[value] if name.endswith("stack_id") else value
                  for name, value in zip([*columns, "origin"], row)) for row in rows)
    return found


def assert_same_facts(db, other, leave_out=()):
    ours, theirs = facts(db, leave_out), facts(other, leave_out)
    for view in ours:
        differences = [list(a[view] - b[view])[:3] for a, b in ((ours, theirs), (theirs, ours))]
        assert differences == [[], []], (view, differences)


def row_counts(db):
    """Of the tables that hold recordings."""
    tables = db.column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN "
                       "('sqlite_sequence', '_followed_file', '_metric', '_metric_cgroup')")
    return {table: db.value(f'SELECT count(*) FROM "{table}"') for table in tables}


def assert_nothing_is_left_over(db, fresh):
    """It may have fewer frames: only those of earlier recordings are shared in all cases."""
    assert_same_facts(db, fresh)
    ours, theirs = row_counts(db), row_counts(fresh)
    assert ours.pop("_frame") <= theirs.pop("_frame") and ours == theirs


def execute(sql, path="perf.db"):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


def on_small_disk(megabytes, script):
    """Runs a script in which $0 is cganalyze, and `fill` takes all the space that is left."""
    Path("disk").mkdir()
    return run("unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs -o size={megabytes}M tmpfs disk
        fill() {{ cat /dev/zero >> disk/filler 2> /dev/null || true; }}
        await() {{
            until [ "$(sqlite3 disk/perf.db "$1" 2> /dev/null)" = 1 ]; do
                kill -0 $!; sleep 0.05
            done
        }}
        {script}
        cp disk/perf.db .""", CGANALYZE, timeout=120)
