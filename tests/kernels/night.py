"""Records tests/scenarios/night.sh in a guest and loads it, as was done for the guide's database.

    PYTHONPATH=tests python3 -m kernels.night results/

results/perf.db became testdata/cganalyze-v2.db, which stays as it is.
"""
import os
import sys
from pathlib import Path

from kernels.guest import run_in_guest
from support.programs import cganalyze


def record_night(results):
    run_in_guest("6.1", "PARENT= sh -eu /scenarios/night.sh", results, hostname="node-1",
                 packages=["python3", "redis-server", "util-linux", "xz-utils"])


def load_night(results):
    cganalyze("load", "--live", "never", "--kallsyms", "kallsyms", cwd=results,
              env={**os.environ, "HOME": "home"})
    return Path(results, "perf.db")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record_night(sys.argv[1])
    load_night(sys.argv[1])
