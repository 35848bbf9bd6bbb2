"""Every report is the same from sums as from rows, in any window and any split into files.

SEEDS=20 tries more inputs.
"""
import os
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from fractions import Fraction
from typing import NamedTuple

import pytest
from pytest import approx

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.builder.recording import Waker
from support.builder.resources import MIB, io, memory
from support.programs import load
from support.reports import REPORTS, arguments, report

pytestmark = pytest.mark.slow

START = 1_700_000_000 * SECOND
INTERVAL, DURATION = 2 * SECOND, 200 * SECOND
PATHS = {1: "/", 2: "/a", 3: "/a/b", 4: "/a/c", 5: "/d"}
FUNCTIONS = ["parse", "encode", "lock", "copy", "hash", 0x400100, KERNEL_TEXT + 0x10]
# These have rows for each recording.
ABOUT_FILES = {"recordings", "health"}


class Fact(NamedTuple):
    """A sample has no length. Any other amount is spread from its start to its end."""
    kind: str
    start: int
    end: int
    cgroup: int
    amount: int
    stack: tuple = ()


def make_facts(rng, cuts):
    def stack():
        inner = rng.choices(FUNCTIONS, k=rng.randint(1, 3))
        return (*inner, *rng.choice([["run"] * 8, []]), "main")

    stacks, cgroups = [stack() for _ in range(40)], [*PATHS, 9]
    # The burst gives a segment several levels of slices.
    times = [rng.randrange(DURATION) for _ in range(2000)] + [
        rng.randrange(10 * SECOND, 12 * SECOND) for _ in range(12000)]
    facts = [Fact("cpu-clock", at, at, rng.choice(cgroups), rng.randint(1, 9) * MS,
                  rng.choice(stacks)) for at in times]
    for first, last in zip(cuts, cuts[1:]):  # as cgrec ends a sleep with its file
        for _ in range(4):
            start, end = sorted(rng.sample(range(first, last), 2))
            facts.append(Fact("offcpu-time", start, end, rng.choice(cgroups), end - start,
                              rng.choice(stacks)))
    for start in range(0, DURATION, INTERVAL):
        for kind in "page-faults", "wait", "resources":
            facts += [Fact(kind, start, start + INTERVAL, cgroup, rng.randint(1, 10**6))
                      for cgroup in rng.sample(cgroups, 3)]
    return sorted(facts, key=lambda fact: fact.end)


def write_file(facts, first, last):
    r = Recording(duration=last - first, unix_ns=START + first)
    events = {name: r.event(name) for name in ("cpu-clock", "offcpu-time")}
    for id, path in PATHS.items():
        r.cgroup(id, path, synthesized=True)
    for pid in [*PATHS, 9]:
        r.comm(100 + pid, f"process{pid}")
        r.mmap(100 + pid, 0x400000, 0x1000, "/opt/stripped", build_id="ab" * 20)
        for name in ["main", "run", *FUNCTIONS[:5]]:
            r.function(100 + pid, name)
    for fact in facts:
        if not first <= fact.start < last:
            continue
        start, end = fact.start - first, fact.end - first
        if fact.kind == "offcpu-time":
            r.sleep(start, end, cgroup=fact.cgroup, pid=100 + fact.cgroup, stack=fact.stack,
                    waker=Waker(2, "waker", 102, fact.stack[1:]) if fact.amount % 3 else None)
        elif fact.kind in events:
            r.sample(events[fact.kind], at=end, period=fact.amount, cgroup=fact.cgroup,
                     pid=100 + fact.cgroup, stack=fact.stack)
        elif fact.kind == "wait":
            # Four neighbours, since `why` chooses its culprit among the four worst of each segment.
            r.wait(fact.cgroup, "neighbour", fact.amount, other=1, start=start, end=end,
                   comm=f"kworker/{fact.amount % 4}")
            r.wait_lengths(fact.cgroup, [fact.amount + 9] * (fact.amount % 7), start, end)
        elif fact.kind == "resources":
            memory(r, fact.cgroup, start, end, current=fact.amount, max=(1 + fact.amount % 2) * MIB,
                   max_events=fact.amount % 7, refault_file=fact.amount % 100)
            io(r, fact.cgroup, start, end, device=(8, fact.amount % 2), read=fact.amount)
        else:
            r.counts(fact.kind, {fact.cgroup: fact.amount}, start, end)
    return r.write(f"{first}-{last}.data")


def without_sums(path):
    """Marks every segment as one that `follow` is still adding to, and deletes the sums."""
    shutil.copy(path, "rows.db")
    with closing(sqlite3.connect("rows.db")) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' "
                                   "AND (name GLOB '_*_sum' OR name = '_slice')").fetchall():
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE _context SET sample_count = 0, period_sum = 0")
        db.execute("UPDATE _segment SET is_summed = 0, parent_id = NULL, sleep_start_ns = NULL")
        db.commit()
    return "rows.db"


def expected(facts, kind, first, last):
    sums = Counter()
    for fact in facts:
        if fact.kind == kind and fact.start == fact.end:
            sums[fact.cgroup] += fact.amount * (first <= fact.start < last)
        elif fact.kind == kind and min(last, fact.end) > max(first, fact.start):
            inside = min(last, fact.end) - max(first, fact.start)
            sums[fact.cgroup] += fact.amount * Fraction(inside, fact.end - fact.start)
    return {cgroup: approx(float(total), abs=2) for cgroup, total in sums.items() if total}


def totals(column, *words):
    sums = Counter()
    for cgroup, amount in report(*words, columns=f"cgroup_id {column}"):
        sums[cgroup] += amount
    return dict(+sums)


def comparable(rows):
    """`why` takes the function of running and waiting time from a subset of the samples."""
    def is_exact(row, name):
        return name != "recording_id" and (
            name not in ("symbol", "function") or row.get("state") not in ("running", "waiting"))

    return [{name: float(f"{value:.9g}") if isinstance(value, float) else value
             for name, value in row.items() if is_exact(row, name)} for row in rows]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_sums_rows_and_files_agree(seed):
    rng = random.Random(seed)
    # Over 32 files, for a block of segments, and a long one for sleeps across segments.
    cuts = [0, *sorted(rng.sample(range(INTERVAL, 110 * SECOND, INTERVAL), 36)), DURATION]
    facts = make_facts(rng, cuts)
    one = load(write_file(facts, 0, DURATION), db="one.db")
    many = load(*(write_file(facts, *ends) for ends in zip(cuts, cuts[1:])), db="many.db")
    assert one.value("SELECT count(*) FROM _segment") > 2
    assert one.value("SELECT count(*) FROM _slice WHERE NOT is_leaf")
    assert many.value("SELECT count(*) FROM _segment WHERE recording_id IS NULL")
    databases = [without_sums("one.db"), "one.db", "many.db"]

    windows = [(0, DURATION), (cuts[3], cuts[30]), (0, rng.randrange(150 * SECOND, DURATION)),
               (rng.randrange(10 * SECOND, 10200 * MS), rng.randrange(70 * SECOND, DURATION)),
               sorted(rng.sample(range(10 * SECOND, 12 * SECOND), 2))]
    for first, last in windows:
        window = [] if last - first == DURATION else ["--from", f"{first}ns", "--to", f"{last}ns"]
        for kind, column, *name in (("cpu-clock", "period_sum", "top"),
                                    ("wait", "wait_ns", "waits"),
                                    ("page-faults", "value", "counts"),
                                    ("offcpu-time", "offcpu_ns", "offcpu")):
            assert totals(column, *name, *window, "-d", "many.db") == expected(facts, kind, first,
                                                                               last)
        variants = [arguments(name) for name in REPORTS if name not in ABOUT_FILES] + [
            ["timeline", "--event", "offcpu-time"], ["timeline", "--event", "page-faults"],
            ["symbols", "--event", "offcpu-time"], ["calls", "run"], ["callers", "lock"],
            ["top", "--cgroup", "/a", "--by", "host"], ["symbols", "--frames", "kernel"]]
        for words in variants:
            rows, *others = (report(*words, *window, "-d", database) for database in databases)
            for other in others:
                assert comparable(other) == comparable(rows), (words, window)
        rows, sums = (report("health", *window, "-d", database) for database in databases[:2])
        assert sums == rows
