"""The recordings that cganalyze and perf are given, each made once."""
import os
from functools import cache
from pathlib import Path

from bench.measure import own_cgroup, row
from support.programs import ROOT, WORKLOADS, load, run
from support.release1 import release_1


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
def busy_host(name="A", seconds=21):
    with own_cgroup() as parent:
        return record(f"{name}.data", "--sample-cpu", "-g", "-F", 25000, "--",
                      WORKLOADS / "tenants", parent.dir / "a", 100, seconds)


@cache
def parallel_build():
    return record("B.data", "-g", "--", "sh", "-c",
                  " && ".join(build(cc, "-O0", "test-programs") for cc in ("gcc", "clang")))


@cache
def rotated_builds():
    """By release 1's cgrec, so that both releases understand all that is in the files."""
    Path("builds").mkdir()
    once = build("gcc", "-O1", "cganalyze")
    run(release_1() / "cgrec", "--rotate", 1, "--duration", 60, "-o", "builds/perf.data", "--",
        "sh", "-c", f"while {once} --always-make; do :; done", status=None)
    files = sorted(Path("builds").glob("perf.data.*"))[:60]
    assert len(files) == 60
    return files


@cache
def copied_stacks():
    return record("DWARF.data", "--call-graph", "dwarf", "-F", 999, "--", "sh", "-c",
                  build("gcc", "-O1", "cganalyze"))
