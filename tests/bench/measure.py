"""Timing commands in pairs, and printing medians with their ranges."""
import os
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from support.cgroups import Cgroup, perf_event_mount
from support.programs import command_line, run

PAIRS = 7


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # with those of its children


def cost(*words):
    """Of a command that must succeed. Its output is thrown away."""
    with tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command_line(words), stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        messages.seek(0)
        assert process.returncode == 0, (words, messages.read())
    return Cost(elapsed, usage.ru_utime + usage.ru_stime)


def seconds(*words):
    return cost(*words).seconds


def peak_mb(*words):
    """Through time(1): a child of this process would start with our own peak."""
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *words)
    return int(Path("peak").read_text()) * 1024 / 1e6


def in_turn(*measures, times=PAIRS):
    """A list of results for each. Taking turns exposes all to the same noise."""
    return list(zip(*([measure() for measure in measures] for _ in range(times))))


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 or value == 0 else f"{value:#.3g}"


def spread(values, unit=""):
    low, middle, high = map(figure, (min(values), median(values), max(values)))
    return f"{middle}{unit}" + (f" ({low} to {high})" if low != high else "")


def row(measure, *cells):
    print("|", " | ".join((measure, *cells, "", "")[:4]), "|", flush=True)


def compare(measure, ours, peers, unit=" s", scale=1):
    """The ratio says how many times less ours is."""
    row(measure, *(spread([value * scale for value in side], unit) for side in (ours, peers)),
        spread([peer / our for our, peer in zip(ours, peers)], "×"))


def compare_added(measure, bare, ours, peers, unit):
    """Noise can make one difference 0 or less, so this ratio is that of the medians."""
    sides = [added(side, bare) for side in (ours, peers)]
    ratio = median(sides[1]) / median(sides[0]) if median(sides[0]) > 0 else None
    row(measure, *(spread(side, unit) for side in sides), f"{figure(ratio)}×" if ratio else "")


def added(values, bases):
    return [value - base for value, base in zip(values, bases)]


@contextmanager
def own_cgroup():
    parent = Cgroup(perf_event_mount(), f"/cgrec-bench-{uuid.uuid4().hex[:8]}").create()
    try:
        yield parent
    finally:
        parent.remove()
