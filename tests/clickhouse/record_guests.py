"""Records testdata/guest-a.data and guest-b.data.

Two freshly booted guests make as many cgroups in the same order, and so give them the same ids, but
under other names and with other loads.
"""
import shutil
import tempfile

from kernels.guest import run_in_guest
from support.programs import TESTDATA

JOB = """
cd $CGROUPS
mkdir -p {first} {second} common
cgrec -a -z -F 199 -o /results/perf.data -- sh -c '
    act enter {first} spin {spin_ms} fault 300 &
    act enter {second} repeat 20 nap 10 spin 400
    wait
    act enter common spin 300 idle 500'
"""
GUESTS = {
    "guest-a": {"first": "shop/api", "second": "shop/db", "spin_ms": 1500},
    "guest-b": {"first": "batch/encoder", "second": "batch/mailer", "spin_ms": 900},
}

if __name__ == "__main__":
    for name, choices in GUESTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            results = run_in_guest("6.1", JOB.format(**choices), scratch, hostname=name)
            shutil.copyfile(results / "perf.data", TESTDATA / f"{name}.data")
