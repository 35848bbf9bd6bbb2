"""cganalyze against perf's ways of reading a recording."""
import glob
import os
from pathlib import Path

from bench.inputs import busy_host, copied_stacks, parallel_build
from bench.measure import compare, in_turn, peak_mb, row, seconds, spread
from support.programs import CGANALYZE, cganalyze


def time_load(file):
    Path("perf.db").unlink(missing_ok=True)
    return seconds(CGANALYZE, "load", file)


def time_script(file, *options):
    return seconds("perf", "script", "-i", file, *options)


def load():
    a = busy_host()
    loads, exports, scripts = in_turn(
        lambda: time_load(a), lambda: seconds(CGANALYZE, "export", "--format", "folded"),
        lambda: time_script(a))
    compare("`load` of A; `perf script`", loads, scripts)
    compare("`load` and `export --format folded` of A; `perf script`",
            list(map(sum, zip(loads, exports))), scripts)
    compare("database; A", [os.path.getsize("perf.db")], [os.path.getsize(a)], " MB", 1e-6)
    peaks = [peak_mb(CGANALYZE, "load", a) for _ in range(3)]
    row("peak memory of `load` of A", spread(peaks, " MB"))
    half = busy_host("half-A", 10)
    compare("`load` of half of A; `perf script`",
            *in_turn(lambda: time_load(half), lambda: time_script(half)))
    b = parallel_build()
    compare("`load` of B; `perf script`", *in_turn(lambda: time_load(b), lambda: time_script(b)))
    dwarf = copied_stacks()
    compare("`load` of DWARF; `perf script --no-inline`",
            *in_turn(lambda: time_load(dwarf), lambda: time_script(dwarf, "--no-inline")))


def exporter():
    a = busy_host()
    (script,) = glob.glob("/usr/lib*/perf-core/scripts/python/export-to-sqlite.py")

    def time_exporter():
        Path("peer.db").unlink(missing_ok=True)
        return time_script(a, "-s", script, "peer.db", "all", "calls", "callchains")

    compare("`load` of A; export-to-sqlite.py",
            *in_turn(lambda: time_load(a), time_exporter, times=3))


def reports():
    a = busy_host()
    cganalyze("load", a)
    names = ("top", "tree", "symbols")
    *ours, peers = in_turn(
        *(lambda name=name: seconds(CGANALYZE, "report", name) for name in names),
        lambda: seconds("perf", "report", "-i", a, "--stdio", "-s", "cgroup,sym", "--no-children",
                        "-g", "none"))
    for name, times in zip(names, ours):
        compare(f"`report {name}` on A; flat `perf report`", times, peers, " ms", 1e3)
