"""Loading and dropping, against release 1 and at different sizes."""
import os
import shutil
from pathlib import Path

from bench import series
from bench.inputs import rotated_builds
from bench.measure import compare, cost, in_turn, peak_mb, row, spread
from support.programs import CGANALYZE
from support.release1 import release_1

DROPPED = 60


def load_words(program, files, db="perf.db"):
    Path(db).unlink(missing_ok=True)
    return program, "load", "--live", "never", "-d", db, *files


def against_release_1(name, files, times):
    sides = (CGANALYZE, "perf.db"), (release_1() / "cganalyze", "old.db")
    compare(f"CPU time of `load` of {name}; release 1", *in_turn(
        *(lambda program=program, db=db: cost(*load_words(program, files, db)).cpu_seconds
          for program, db in sides), times=times))
    compare("its database; release 1's", *([os.path.getsize(db)] for _, db in sides), " MB", 1e-6)
    row("its peak memory", spread([peak_mb(*load_words(CGANALYZE, files))], " MB"))


def rotated():
    against_release_1("60 files of builds", rotated_builds(), times=7)


def hour():
    against_release_1("the hour", series.hour(), times=1)


def drop():
    """The ratio is that of the larger database's cost to the smaller's."""
    def drop_from(db):
        shutil.copy(db, "perf.db")
        return cost(CGANALYZE, "drop", DROPPED).cpu_seconds

    for db, count in ("small.db", 144), ("large.db", 1440):
        peak = peak_mb(*load_words(CGANALYZE, series.day()[:count], db))
    row("peak memory of `load` of the day", spread([peak], " MB"))
    compare("CPU time of `drop`, from 144 and from 1,440 recordings",
            *in_turn(lambda: drop_from("small.db"), lambda: drop_from("large.db")), " ms", 1e3)
