"""Measures cgrec and cganalyze beside perf, and prints the rows of docs/performance.md."""
import os
import shutil
import sys

from bench import analyzer, recorder, scaling
from support.programs import BUILD

PARTS = {
    "load": analyzer.load,
    "exporter": analyzer.exporter,
    "reports": analyzer.reports,
    "scaling": scaling.all_shapes,
    "losses": recorder.losses,
    "own-cpu": recorder.own_cpu,
    "start": recorder.start,
    "switch": recorder.switch,
    "slowdown": recorder.slowdown,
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
