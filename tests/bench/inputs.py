"""The recordings that cganalyze and perf are given, each made once."""
import os
from functools import cache
from pathlib import Path

from bench.measure import own_cgroup, row
from support.programs import ROOT, WORKLOADS, load, run


def record(name, *words):
    # With random addresses, perf 6.1 stops unwinding early in processes that forked and exec'd.
    run("setarch", "-R", "perf", "record", "--all-cgroups", "-o", name, *words, timeout=900)
    db = load("--force", name)
    facts = db.rows("""SELECT count(*), count(DISTINCT stack_id), count(DISTINCT pid)
                       FROM samples""")[0]
    row(f"({name}: {os.path.getsize(name) / 1e6:.0f} MB; "
        "{:,} samples, {:,} stacks, {:,} processes)".format(*facts))
    return name


def build(compiler, flags, target):
    """The command for a fresh parallel build of this project."""
    folder = Path(f"tree-{compiler}-{target}").resolve()
    return (f"env -u MAKEFLAGS PATH=/usr/bin:/bin make -s -C '{ROOT}' -j{os.cpu_count()} "
            f"BUILD='{folder}' CC={compiler} CFLAGS='{flags}' {target}")


@cache
def busy_host():
    with own_cgroup() as parent:
        return record("A.data", "--sample-cpu", "-g", "-F", 25000, "--", WORKLOADS / "tenants",
                      parent.dir / "a", 100, 21)


@cache
def parallel_build():
    return record("B.data", "-g", "--", "sh", "-c",
                  " && ".join(build(cc, "-O0", "test-programs") for cc in ("gcc", "clang")))


@cache
def copied_stacks():
    return record("DWARF.data", "--call-graph", "dwarf", "-F", 999, "--", "sh", "-c",
                  build("gcc", "-O1", "cganalyze"))
