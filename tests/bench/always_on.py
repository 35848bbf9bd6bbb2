"""Checks that a long rotated recording sums to cpu.stat, in flat memory and descriptors.

usage, as root on an otherwise idle machine, after `make test-programs`:
    PYTHONPATH=tests python3 -B tests/bench/always_on.py [SECONDS]     (default 180)
"""
import os
import sys
import tempfile

from support.always_on import JOBS_AT_A_TIME, record_churn
from support.cgroups import Cgroup, perf_event_mount

JOB_MS = 200
FILES = 36
TOLERANCE = 0.02
MOST_MEMORY_GROWTH = 0.1


def growth(values, summary=max):
    """From the first third, by when every buffer has been used, to the last."""
    third = len(values) // 3
    return max(values[:third]), summary(values[-third:])


def main(seconds="180"):
    jobs = int(seconds) * 1000 // JOB_MS * JOBS_AT_A_TIME
    parent = Cgroup(perf_event_mount(), f"/cgrec-always-on-{os.getpid()}").create()
    try:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["HOME"] = folder
            run = record_churn(parent, jobs, JOB_MS, int(seconds) / FILES)
    finally:
        parent.remove()

    memory = growth([each.resident_kib for each in run.footprints])
    descriptors = growth([each.descriptors for each in run.footprints])
    # These come and go with the host's other processes; a leak would raise their floor.
    held = growth([each.collectors_descriptors for each in run.footprints], min)
    checks = {
        f"jobs named: {run.named_jobs} of {jobs}": run.named_jobs == jobs,
        f"records lost: {run.lost}": not run.lost,
        "resident KiB, early and late: %d, %d" % memory:
            memory[1] <= memory[0] * (1 + MOST_MEMORY_GROWTH),
        "descriptors, early and late: %d, %d" % descriptors: descriptors[1] <= descriptors[0],
        "the collector's, early peak and late floor: %d, %d" % held: held[1] <= held[0],
    }
    print(f"cpu.stat: {run.billed_ns / 1e9:.3f} s over {len(run.footprints)} files; "
          f"up to {run.stolen_ns / 1e9:.2f} s were stolen by the hypervisor")
    for name, total_ns in (("counts", run.counted_ns), ("samples", run.sampled_ns)):
        error = total_ns / run.billed_ns - 1
        checks[f"{name}: {total_ns / 1e9:.3f} s, {error:+.2%}"] = abs(error) <= TOLERANCE
    for line, passed in checks.items():
        print(line if passed else f"{line}  FAILED")
    return not all(checks.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
