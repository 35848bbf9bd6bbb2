"""What the recorder and the follower cost at the defaults of their units, on a busy host."""
import os
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bench.measure import figure, own_cgroup, row
from support.programs import CGANALYZE, CGREC, WORKLOADS, Database
from support.recording import background
from support.units import unit_arguments

CGROUPS, THREADS = 300, 10
WARM_UP, MINUTE = 25, 60  # any minute has one rotation
CPUS = len(os.sched_getaffinity(0))
LARGE_HOST_CPUS = 16


class Usage(NamedTuple):
    recorder_seconds: float
    follower_seconds: float
    recorded_bytes: int
    database_bytes: int


def usage_of(recorder, follower, folder):
    return Usage(recorder.usage_ns() / 1e9, follower.usage_ns() / 1e9,
                 sum(file.stat().st_size for file in folder.glob("*perf.data.*")),
                 Database(folder / "perf.db").value("""
                     SELECT (page_count - freelist_count) * page_size
                     FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""))


@contextmanager
def tenants(*arguments):
    """In a process group of their own, so that all of them end, whatever happens."""
    with background(WORKLOADS / "tenants", *arguments, process_group=0) as parent:
        try:
            yield
            assert parent.poll() is None, "the tenants have ended"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def one_minute(rate_factor):
    """The tenants' threads wake once a second, and a hog on each CPU uses the rest of the time."""
    folder, seconds = Path("units").resolve(), 10 * MINUTE
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    arguments = unit_arguments("cgrec", folder)
    arguments.remove("-a")
    rate = round(int(arguments[arguments.index("-F") + 1]) * rate_factor)
    with own_cgroup() as parent, ExitStack() as running:
        host, recorder, follower = ((parent / name).create()
                                    for name in ("host", "recorder", "follower"))
        for each in (
                tenants(host.dir / "tenants", CGROUPS, seconds, THREADS),
                tenants(host.dir / "hogs", CPUS, seconds),
                background(*recorder.command(CGREC, "-G", host.path, *arguments, "-F", rate)),
                background(*follower.command(CGANALYZE,
                                             *unit_arguments("cganalyze-follow", folder)))):
            running.enter_context(each)
        time.sleep(WARM_UP)
        before = usage_of(recorder, follower, folder)
        time.sleep(MINUTE)
        after = usage_of(recorder, follower, folder)
    return Usage(*(late - early for early, late in zip(before, after)))


def cpu():
    used = one_minute(1)
    recorder, follower = (100 * seconds / MINUTE / CPUS
                          for seconds in (used.recorder_seconds, used.follower_seconds))
    row(f"recorder and follower at the units' defaults, share of {CPUS} CPUs",
        f"{figure(recorder + follower)}% ({figure(recorder)} and {figure(follower)})")


def disk():
    used = one_minute(LARGE_HOST_CPUS / CPUS)
    row(f"an hour of their recordings, with the samples of {LARGE_HOST_CPUS} CPUs",
        f"{figure(used.recorded_bytes * 60 / 2**20)} MiB")
    row("a day of their database", f"{figure(used.database_bytes * 1440 / 2**30)} GiB")
