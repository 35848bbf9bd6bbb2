"""What the follower costs, and how soon a report shows a sample."""
import fcntl
import json
import os
import re
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

from bench import series
from bench.measure import compare, cost, in_turn, own_cgroup, row, spread
from bench.store import load_words
from support.builder import SECOND, START, Note, Recording
from support.following import MINUTE, following, has_taken, number
from support.programs import CGANALYZE, CGREC, cganalyze
from support.recording import background, wait_for

DURATION = "SELECT sum(duration_ns) FROM recordings"


@contextmanager
def fresh_follower(*options, folder="series"):
    shutil.rmtree("series", ignore_errors=True)
    Path("perf.db").unlink(missing_ok=True)
    with following(*options, folder=folder) as follower:
        yield follower


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid() gives


def status_mb(pid, name):
    return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024e-6


def catch_up(files, *options):
    with fresh_follower(*options) as follower:
        for file in files:
            os.link(file, Path("series", file.name))
        follower.wait_for(lambda: has_taken(files[-1]))
        return cpu_seconds(follower.pid)


def interval_by_interval(files, *options):
    """Writes them as cgrec would, but waits only until the follower has committed."""
    with fresh_follower(*options) as follower:
        for index, file in enumerate(files):
            data, draft = file.read_bytes(), Path("series", f".{file.name}.part")
            with open(draft, "wb", buffering=0) as output:
                fcntl.flock(output, fcntl.LOCK_EX)
                for end in range(10 * SECOND, MINUTE, 10 * SECOND):
                    _, mark = Recording().encode_note(Note.SETTLED, b"", START + end)
                    output.write(data[output.tell():data.index(mark) + len(mark)])
                    follower.wait_for(lambda: number(DURATION) >= index * MINUTE + end)
                output.write(data[output.tell():])
                draft.rename(Path("series", file.name))
        follower.wait_for(lambda: has_taken(files[-1]))
        return cpu_seconds(follower.pid)


def cpu():
    """The ratios are those of the follower's cost to the load's."""
    files = series.unit_minutes()
    for name, feed in ("catching up", catch_up), ("interval by interval", interval_by_interval):
        loads, plain, with_metrics = in_turn(
            lambda: cost(*load_words(CGANALYZE, files)).cpu_seconds, lambda: feed(files),
            lambda: feed(files, "--metrics", "cgrec.prom"), times=3)
        compare(f"CPU time of `load` of {len(files)} files, and of `follow`, {name}", loads, plain)
        compare("the same with `--metrics`", loads, with_metrics)


def memory():
    files, peaks = series.day(), []
    with fresh_follower("--metrics", "cgrec.prom", "--keep-age", "12h",
                        folder=files[0].parent) as follower:
        for file in files[239::240]:
            wait_for(lambda: time.sleep(0.5) or has_taken(file), 600)
            peaks.append(status_mb(follower.pid, "VmHWM"))
    row("peak memory of `follow` after 4, 8, … 24 hours of the day",
        ", ".join(f"{peak:.1f}" for peak in peaks) + " MB")


def delay(seconds=20):
    """The first sample that a report lacks was taken just after the last one that it has."""
    delays, shown = [], 0
    with own_cgroup() as parent, fresh_follower("--metrics", "cgrec.prom"):
        with background(*parent.command("sh", "-c", "while :; do :; done")), \
                background(CGREC, "-G", parent.path, "--why", "--rotate", 7, "--duration", seconds,
                           "-o", "series/perf.data") as recorder:
            while recorder.poll() is None:
                latest = number("SELECT max(unix_ns) FROM samples WHERE event != 'offcpu-time'")
                if latest > shown > 0:
                    report = cganalyze("report", "top", "--from", "-1s", "--format", "json")
                    assert json.loads(report.stdout)
                    delays.append((time.time_ns() - shown) / SECOND)
                shown = latest
                time.sleep(0.01)
    row("from an interval's first sample to the end of a report that has it, at 1 s",
        spread(delays, " s"))
