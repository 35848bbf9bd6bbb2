"""Makes perf.data files with known contents. It shares no code with the programs under test.

    r = Recording()
    r.cgroup(7, "/web")
    r.comm(100, "nginx")
    r.sample(pid=100, cgroup=7, stack=["parse", "main"], period=1000, repeat=3)
    r.sample(pid=100, cgroup=7, at=2 * SECOND)
    r.counts("cpu-clock", {7: 5 * MS}, start=0, end=SECOND)
    db = load(r.write("perf.data"))

A Recording is what cgrec writes, notes included; a PerfData is what perf writes.
"""
from .event import Event, Field, Read
from .perfdata import (DEFERRED, KERNEL, KERNEL_TEXT, MS, SECOND, START, USER, Feature, Misc,
                       PerfData, Type)
from .recording import CUT, Note, Recording
from .tracing import Tracepoint

__all__ = ["CUT", "DEFERRED", "Event", "Feature", "Field", "KERNEL", "KERNEL_TEXT", "MS", "Misc",
           "Note", "PerfData", "Read", "Recording", "SECOND", "START", "Tracepoint", "Type", "USER"]
