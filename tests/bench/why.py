"""What --resources costs on a large host, and `report why` beside release 1's `report offcpu`."""
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.measure import added, compare, cost, in_turn, own_cgroup, row, spread
from bench.recorder import fresh
from support.cgroups import Cgroup
from support.programs import CGANALYZE, CGREC, WORKLOADS, load, run
from support.release1 import release_1

CGROUPS, ACTIVE, SECONDS = 2000, 200, 20


@contextmanager
def large_host(nr_cgroups):
    """For each cgroup, its folders in the hierarchies of perf_event and memory."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    with own_cgroup() as parent, ExitStack() as stack:
        parents = [parent]
        for _, folder, kind, options, *_ in mounts:
            if kind == "cgroup" and "memory" in options.split(","):
                parents.append(Cgroup(Path(folder), parent.path).create())
                stack.callback(parents[-1].remove)
        if len(parents) == 1:
            (parent.dir / "cgroup.subtree_control").write_text("+memory +io")
        yield parent, [[(each / f"app-{number}").create().dir for each in parents]
                       for number in range(nr_cgroups)]


@contextmanager
def running(commands):
    with ExitStack() as stack:
        for folders, *words in commands:
            joins = "".join(f"echo 0 >{folder}/cgroup.procs; " for folder in folders)
            process = stack.enter_context(subprocess.Popen(
                ["sh", "-c", joins + 'exec "$@"', "sh", *map(str, words)],
                stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield


def resources():
    """Each active cgroup's memory changes in every interval, so all of its files are read."""
    steps = ["hold", 64, "idle", 900] * 100
    with large_host(CGROUPS) as (parent, cgroups):
        def percent(*options):
            with running((folders, WORKLOADS / "act", *steps)
                         for folders in cgroups[::CGROUPS // ACTIVE]):
                return 100 / SECONDS * cost(*fresh(CGREC), "-G", parent.path, "-F", 1, *options,
                                            "--duration", SECONDS).cpu_seconds

        bare, reading = in_turn(percent, lambda: percent("--resources"), times=3)
    assert load().value("SELECT count(DISTINCT cgroup) FROM resources") >= ACTIVE
    row(f"share of a CPU that `--resources` adds, with {CGROUPS:,} cgroups of which {ACTIVE} are "
        "active", spread(added(reading, bare), "%"))


def report():
    """Both releases record the same work at the same time."""
    for seconds, workers in (10, 1), (60, 10):
        with large_host(ACTIVE) as (parent, cgroups):
            busy = [(folders, WORKLOADS / "ledger", 10**6) for folders in cgroups[:10]]
            light = [(folders, WORKLOADS / "act", "repeat", 10**5, "nap", 20 * workers)
                     for folders in cgroups[10:] * workers]
            common = ["-G", parent.path, "--duration", str(seconds), "-o"]
            with running(busy + light), subprocess.Popen(
                    [release_1() / "cgrec", "--off-cpu", "--waits", *common, "old.data"],
                    stderr=subprocess.DEVNULL):
                run(CGREC, "--why", *common, "new.data")
        load("new.data", db="new.db")
        run(release_1() / "cganalyze", "load", "-d", "old.db", "old.data")
        compare(f"`report why` on {seconds} s of {ACTIVE} cgroups with {len(light):,} napping "
                "processes; `report offcpu` of release 1",
                *in_turn(lambda: cost(CGANALYZE, "report", "why", "-d", "new.db").cpu_seconds,
                         lambda: cost(release_1() / "cganalyze", "report", "offcpu", "-d",
                                      "old.db").cpu_seconds), " ms", 1000)
