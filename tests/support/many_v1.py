"""Makes testdata/cganalyze-v1-many.db.xz, with release 1's cganalyze.

usage: PYTHONPATH=tests python3 -B -m support.many_v1
"""
import lzma
import os
import shutil
import tempfile
from pathlib import Path

from support.following import add_file, minute
from support.programs import TESTDATA, run
from support.release1 import release_1

MANY_V1 = TESTDATA / "cganalyze-v1-many.db.xz"
RECORDINGS = ("no-cgroups", "node", "guest-a", "guest-b", "multi", "odd-names", "recreated",
              "per-task", "cgrec-v1")
DROPPED = "node"
MINUTES = 40


def main():
    old = release_1() / "cganalyze"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        files = [Path(shutil.copy(TESTDATA / f"{name}.data", ".")).name for name in RECORDINGS]
        files += [add_file(minute(number)) for number in range(MINUTES)]
        run(old, "load", "--live", "never", *files)
        run(old, "drop", f"{DROPPED}.data")
        run(old, "sql", "--write", "vacuum")
        MANY_V1.write_bytes(lzma.compress(Path("perf.db").read_bytes()))


if __name__ == "__main__":
    main()
