"""What cgrec adds to a perf.data: its notes. Times in the database equal the `at` given here."""
import enum
from collections import defaultdict
from typing import NamedTuple

from .containers import Type
from .encoding import as_bytes, padded
from .perfdata import MS, SECOND, START, PerfData, with_markers

NOTE_KIND = 0x6365726763
EVENT_NAME = 2  # perf's kind of EVENT_UPDATE
CUT = 2**64 - 32  # in a stack: frames were cut off here
JIT_START, JIT_SIZE, FUNCTION_SIZE = 0x7E0000000000, 2**32, 0x100
WAIT_CAUSES = {"quota": 1, "self": 2, "neighbour": 3, "wakeup": 4}


class Note(enum.IntEnum):
    HOST = 1
    END = 2
    DIAGNOSTIC = 3
    TRACE_FORMAT = 4
    COUNTER = 5
    COUNTS = 6
    WAITS = 7
    THROTTLING = 8
    LIFETIMES = 9
    RENAME = 10
    WORKLOAD = 11
    JIT_MAP = 12
    BUILD_ID = 13
    SETTLED = 19
    SLEEPS = 20
    WAIT_HISTOGRAM = 21


class Waker(NamedTuple):
    cgroup: int
    comm: str
    pid: int
    stack: list


def pairs(**values):
    return b"".join(as_bytes(key) + b"\0" + as_bytes(value) + b"\0"
                    for key, value in values.items() if value is not None)


class Recording(PerfData):
    """It lasts for `duration`, or else until the latest time that was used."""

    def __init__(self, *, duration=None, boot_id="00000000-0000-4000-8000-000000000001",
                 unix_ns=1_700_000_000 * SECOND, hierarchy=0, root_id=1, hostname="builder",
                 kernel="6.1.0-test", arch="x86_64", cpus=4, **machine):
        host = {"hostname": hostname, "kernel": kernel, "arch": arch, "cpus": cpus}
        super().__init__(**host, **machine)
        self.duration = duration
        self.latest = 0
        self.host = {"boot_id": boot_id, "hierarchy": hierarchy, "root_id": root_id,
                     "unix_ns": unix_ns, **host, "recorder": "cgrec 1.0.0", "command": "cgrec -a"}
        self.counters = {}
        self.functions = {}
        self.jit_processes = set()
        self.wall_clock(unix_ns)

    def clock(self, at, step=0):
        time = super().clock(at, step)
        self.latest = max(self.latest, self.now)
        return time

    def encode_note(self, kind, body, time, version=1):
        head = self.encoder.pack("QQHHIQ", NOTE_KIND, self.first_event.ids[0], kind, version,
                                 len(body), time)
        return Type.EVENT_UPDATE, self.encoder.record(Type.EVENT_UPDATE, head + padded(body))

    def note(self, kind, body=b"", at=None, version=1, **values):
        self.records.append(self.encode_note(kind, body + pairs(**values), self.clock(at), version))

    def name_in_stream(self, event):
        """As cgrec does, so that a file has the name before it has its features."""
        body = self.encoder.u64(EVENT_NAME, event.ids[0]) + padded(as_bytes(event.name) + b"\0")
        self.records.append((Type.EVENT_UPDATE, self.encoder.record(Type.EVENT_UPDATE, body)))

    def rows(self, kind, rows, start, end):
        for first in range(0, len(rows), 1000):
            words = [word for row in rows[first:first + 1000] for word in row]
            self.note(kind, self.encoder.u64(START + start, len(rows[0]), *words), at=end)

    def all_records(self, killed):
        formats = [self.encode_note(Note.TRACE_FORMAT, pairs(system=e.tracepoint.system,
                                                             format=e.tracepoint.format), START)
                   for e in self.events if e.tracepoint]
        end = [self.encode_note(Note.END, b"", START + (self.duration or self.latest))]
        return [self.encode_note(Note.HOST, pairs(**self.host), START), *formats, *self.records,
                *([] if killed else end)]

    def sample(self, event=None, *, pid=100, stack=(0x1000,), **values):
        """A frame may be a function's name, which a JIT map then supplies."""
        stack = [frame if isinstance(frame, int) else self.function(pid, frame) for frame in stack]
        super().sample(event, pid=pid, stack=stack, **values)

    def function(self, pid, name):
        """An address in the function of that name."""
        if pid not in self.jit_processes:
            self.jit_processes.add(pid)
            self.mmap(pid, JIT_START, JIT_SIZE, "//anon", JIT_START, synthesized=True)
        if (pid, name) not in self.functions:
            start = self.functions[pid, name] = JIT_START + FUNCTION_SIZE * len(self.functions)
            self.jit_map(pid, b"%x %x %s\n" % (start, FUNCTION_SIZE, as_bytes(name)))
        return self.functions[pid, name] + FUNCTION_SIZE // 2

    def jit_map(self, pid, lines):
        self.note(Note.JIT_MAP, pid=pid, lines=lines)

    def counts(self, event, values, start=0, end=SECOND, *, idle=False, method="bpf",
               enabled=None, running=None):
        """`values` by cgroup id. It ran all the time unless `enabled` and `running` differ."""
        if event not in self.counters:
            self.counters[event] = len(self.counters)
            self.note(Note.COUNTER, index=self.counters[event], event=event, method=method,
                      unit="ns" if event.endswith("-clock") else "count")
        enabled = end - start if enabled is None else enabled
        running = enabled if running is None else running
        self.rows(Note.COUNTS, [(cgroup, self.counters[event], idle, value, enabled, running)
                                for cgroup, value in values.items()], start, end)

    def comm_words(self, comm):
        order = "big" if self.encoder.u64(1)[-1] else "little"
        data = as_bytes(comm).ljust(16, b"\0")
        return int.from_bytes(data[:8], order), int.from_bytes(data[8:], order)

    def wait(self, cgroup, cause, wait_ns, other=0, start=0, end=SECOND, comm=None):
        self.rows(Note.WAITS, [(cgroup, WAIT_CAUSES[cause], other, wait_ns,
                                *(self.comm_words(comm) if comm else ()))], start, end)

    def wait_lengths(self, cgroup, lengths, start=0, end=SECOND):
        """The histogram of these waits, with two buckets for each power of two."""
        buckets = defaultdict(list)
        for length in lengths:
            width = 1 << length.bit_length() - 2
            buckets[length // width * width, (length // width + 1) * width].append(length)
        self.rows(Note.WAIT_HISTOGRAM, [(cgroup, *ends, len(members), max(members))
                                        for ends, members in buckets.items()], start, end)

    def sleep(self, start, end, *, period=None, count=1, longest=None, flags=0, waker=None, pid=100,
              **sample):
        """A sample of offcpu-time with its row. `flags` are those of docs/format.md."""
        period, waker = period or end - start, waker or Waker(0, "", 0, [])
        chain = with_markers([frame if isinstance(frame, int) else self.function(waker.pid, frame)
                              for frame in waker.stack])
        row = (pid, START + end, period, START + start, 0 if flags & 2 else count,
               longest or period, flags, waker.cgroup, waker.pid, waker.pid,
               *self.comm_words(waker.comm), len(chain))
        self.note(Note.SLEEPS, self.encoder.u64(START + end, len(row), *row, *chain), at=end)
        (event,) = (event for event in self.events if event.name == "offcpu-time")
        self.sample(event, at=end, period=period, pid=pid, **sample)

    def throttling(self, cgroup, *, quota=20 * MS, period=100 * MS, periods=10,
                   throttled_periods=0, throttled_ns=0, start=0, end=SECOND):
        self.rows(Note.THROTTLING,
                  [(cgroup, quota, period, periods, throttled_periods, throttled_ns)], start, end)

    def lifetime(self, cgroup, created=None, removed=None):
        times = [0 if at is None else START + at for at in (created, removed)]
        self.rows(Note.LIFETIMES, [(cgroup, *times)], 0, max(self.now, created or 0, removed or 0))

    def rename(self, cgroup, path, at=None):
        self.note(Note.RENAME, at=at, id=cgroup, path=path)

    def workload(self, **names):
        """container_id or pod_uid or both, and any of container, pod and namespace."""
        self.note(Note.WORKLOAD, **names)

    def diagnostic(self, name, count=1, affects="all", detail="made up by a test"):
        self.note(Note.DIAGNOSTIC, name=name, affects=affects, count=count, detail=detail)
