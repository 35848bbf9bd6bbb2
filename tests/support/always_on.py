"""A rotated recording of CPU-bound jobs that come and go, and what it cost the recorder."""
import os
from dataclasses import dataclass
from pathlib import Path

from support.programs import CGREC, WORKLOADS, load
from support.recording import alone_on, background, wait_for
from support.steal import watch_steal

JOBS_AT_A_TIME = 2


@dataclass
class Footprint:
    resident_kib: int  # of cgrec and its children together
    descriptors: int
    collectors_descriptors: int  # it holds files open for as long as any container maps them


@dataclass
class Outcome:
    billed_ns: int
    stolen_ns: int
    counted_ns: int
    sampled_ns: int
    named_jobs: int
    lost: int
    footprints: list


def series():
    return sorted(Path().glob("perf.data.*Z"))


def footprint(pid):
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    pages = sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in pids)
    # The least of several looks leaves out what is open for a moment.
    descriptors = [min(len(os.listdir(f"/proc/{each}/fd")) for _ in range(100)) for each in pids]
    return Footprint(pages * os.sysconf("SC_PAGESIZE") // 1024, descriptors[0],
                     sum(descriptors[1:]))


def record_churn(cgroup, jobs, job_ms, rotate_seconds):
    """Records into the current directory. The jobs share one CPU; each has a cgroup of its own."""
    cpu = max(os.sched_getaffinity(0))
    churn = [*alone_on(cpu), WORKLOADS / "short_lives", cgroup.dir, jobs, job_ms]
    footprints, stolen_ns = [], watch_steal(cpu)
    with background(CGREC, "-a", "-z", "-e", "cpu-clock", "--rotate", rotate_seconds) as recorder:
        wait_for(series, 60 + rotate_seconds)
        with open("jobs", "w") as log, background(*churn, stdout=log) as workload:
            while workload.poll() is None:
                files = len(series())
                wait_for(lambda: len(series()) > files, 60 + rotate_seconds)
                footprints.append(footprint(recorder.pid))
            assert workload.returncode == 0, workload.stderr.read()
        recorder.terminate()
        assert recorder.wait(60) == 0, recorder.stderr.read()

    db, below = load("--live", "never", "--strict", *series()), f"{cgroup.path}/*"
    return Outcome(
        billed_ns=sum(int(line.split()[1]) for line in Path("jobs").read_text().splitlines()),
        stolen_ns=stolen_ns(),
        counted_ns=db.value("SELECT sum(value) FROM counts "
                            "WHERE event = 'cpu-clock' AND cgroup GLOB ?", below),
        sampled_ns=db.value("SELECT sum(period) FROM samples WHERE cgroup GLOB ?", below),
        named_jobs=db.value("SELECT count(DISTINCT cgroup) FROM counts WHERE cgroup GLOB ?", below),
        lost=db.value("SELECT sum(lost_records) FROM recordings"),
        footprints=footprints)
