"""Measures cgrec and cganalyze beside perf, and prints the rows of docs/performance.md."""
import os
import shutil
import sys

from bench import (analyzer, follow, page, recorder, reports, runtimes, scaling, sleeps, stacks,
                   store, units, why)
from support.programs import BUILD

PARTS = {
    "load": analyzer.load,
    "load-rotated": store.rotated,
    "load-hour": store.hour,
    "drop": store.drop,
    "follow-cpu": follow.cpu,
    "follow-memory": follow.memory,
    "follow-delay": follow.delay,
    "exporter": analyzer.exporter,
    "reports": analyzer.reports,
    "reports-hour": reports.on_an_hour,
    "reports-day": reports.on_a_day,
    "reports-stacks": reports.on_many_stacks,
    "scaling": scaling.all_shapes,
    "page": page.page,
    "losses": recorder.losses,
    "own-cpu": recorder.own_cpu,
    "start": recorder.start,
    "switch": recorder.switch,
    "sleeps": sleeps.switch_cost,
    "slowdown": recorder.slowdown,
    "file-size": stacks.file_size,
    "sample-cost": stacks.sample_cost,
    "to-names": stacks.to_names,
    "full-rings": stacks.full_rings,
    "memory": stacks.memory,
    "resources": why.resources,
    "why": why.report,
    "runtime-sample": runtimes.per_sample,
    "py-spy": runtimes.against_py_spy,
    "runtime-memory": runtimes.memory,
    "units-cpu": units.cpu,
    "units-disk": units.disk,
}


def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no part {', '.join(unknown)}; there are: {' '.join(PARTS)}")
    if os.geteuid():
        sys.exit("the benchmarks record the whole machine, so they need root")
    scratch = BUILD / "bench"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    os.chdir(scratch)
    os.environ.update(HOME=str(scratch), QT_QPA_PLATFORM="offscreen")
    os.environ.pop("DEBUGINFOD_URLS", None)
    print("| Measure | Ours | Peer | Ratio |\n|---|---|---|---|")
    for name in names or PARTS:
        PARTS[name]()


main(sys.argv[1:])
