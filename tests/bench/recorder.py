"""cgrec against perf record and perf stat."""
import os
import resource
from pathlib import Path
from statistics import mean

from bench.measure import (added, compare, compare_added, cost, in_turn, own_cgroup, row, seconds,
                           spread)
from support.programs import CGREC, WORKLOADS, Database, load, run
from support.recording import background

OURS = (CGREC, "-a")
PEER = ("perf", "record", "-a", "-g", "--all-cgroups", "-o", "perf.data")


def fresh(*words):
    """Neither recorder should have to remove the other's file."""
    for name in "perf.data", "perf.data.old":
        Path(name).unlink(missing_ok=True)
    return words


def recorded():
    return load().rows("SELECT sum(sample_count), lost_records FROM events, recordings")[0]


def losses():
    """The kernel also gives up a few samples that no recorder could have had."""
    def record(recorder, hertz):
        with own_cgroup() as parent:
            run(*fresh(*recorder), "-F", hertz, "--", WORKLOADS / "tenants", parent.dir / "a",
                200, 4)
        samples, lost = recorded()
        return 100 * lost / (samples + lost), Database().value(
            "SELECT count(*) FROM diagnostics WHERE detail LIKE '%a ring was full%'")

    for hertz in 10_000, 25_000:
        sides = in_turn(lambda: record(OURS, hertz), lambda: record(PEER, hertz), times=10)
        row(f"samples lost at {hertz:,} Hz with 200 busy tenants; `perf record`",
            *(spread([percent for percent, _ in side], "%") for side in sides))
        row("of those ten runs, with a full ring",
            *(str(sum(was_full for _, was_full in side)) for side in sides))


def own_cpu():
    def per_sample(recorder):
        with own_cgroup() as parent:
            with background(WORKLOADS / "tenants", parent.dir / "a", 20, 12) as tenants:
                spent = cost(*fresh(*recorder), "-F", 10_000, "--", "sleep", 10).cpu_seconds
                tenants.wait()
        return spent / recorded()[0]

    compare("own CPU time per sample, 10 s at 10,000 Hz; `perf record`",
            *in_turn(lambda: per_sample(OURS), lambda: per_sample(PEER), times=5), " ns", 1e9)


def start():
    compare("`cgrec -a -- true`; `perf record`",
            *in_turn(lambda: seconds(*fresh(*OURS), "--", "true"),
                     lambda: seconds(*fresh(*PEER), "--", "true")))


def switch():
    """cgrec samples at 1 Hz here, which leaves its counting."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with own_cgroup() as parent:
        cgroups = [(parent / f"c{i}").create() for i in range(1000)]
        counting = (*OURS, "-F", 1)
        observers = [
            (), counting, (*counting, "--waits"),
            ("perf", "stat", "-a", "-e", "cpu-clock,context-switches,page-faults",
             "--for-each-cgroup", ",".join(cgroup.path[1:] for cgroup in cgroups))]

        def switch_ns(observer):
            return int(run(*fresh(*observer), *["--"] * bool(observer), WORKLOADS / "pingpong",
                           cgroups[0].dir, cgroups[-1].dir, 50_000).stdout)

        bare, counts, waits, peers = in_turn(
            *(lambda observer=observer: switch_ns(observer) for observer in observers), times=15)

    row("a cgroup switch, unobserved", spread(bare, " ns"))
    compare_added("added by counting; `perf stat --for-each-cgroup`", bare, counts, peers, " ns")
    row("added further by `--waits`", spread(added(waits, counts), " ns"))


def slowdown():
    """With a spinner on every CPU, the recorder's own time is taken from them too."""
    script = "".join(f'taskset -c {cpu} "$0" 2000 & ' for cpu in os.sched_getaffinity(0)) + "wait"

    def percent_taken(*recorder):
        shares = run(*fresh(*recorder), "sh", "-c", script, WORKLOADS / "gaps").stdout.split()
        return 100 * mean(map(float, shares))

    compare_added("time taken from a CPU-bound workload at 999 Hz; `perf record`",
                  *in_turn(percent_taken, lambda: percent_taken(*OURS, "--"),
                           lambda: percent_taken(*PEER, "-F", 999, "--"), times=15), "%")
