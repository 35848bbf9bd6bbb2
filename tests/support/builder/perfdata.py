"""Records and features as perf writes them.

Declare events first; without any, there is one cpu-clock. Records stay in the order of the calls.
`at` is a time in nanoseconds from START. A sample without one comes a millisecond after the last
record; any other record without one comes at the same time as the last.
"""
import enum
from pathlib import Path

from . import containers
from .containers import Feature, Type
from .encoding import Encoder, as_bytes, c_string, padded
from .event import TYPE_AND_CONFIG, USUAL_FIELDS, Event, Field
from .tracing import Tracepoint, tracing_data

MS = 1_000_000
SECOND = 1000 * MS
START = 1000 * SECOND
KERNEL, USER, DEFERRED = (2**64 - n for n in (128, 512, 640))  # markers in call chains
KERNEL_TEXT = 0xFFFFFFFF81000000
FIRST_MARKER = 2**64 - 4095


class Misc(enum.IntFlag):
    KERNEL = 1
    USER = 2
    EXEC = 1 << 13
    BUILD_ID = 1 << 14
    FILTERED = 1 << 15


class PerfData:
    def __init__(self, *, big_endian=False, long_size=8, attr_size=128, hostname="builder",
                 kernel="6.1.0-test", arch="x86_64", cpus=4):
        self.encoder = Encoder(big_endian)
        self.long_size = long_size
        self.attr_size = attr_size
        self.events = []
        self.records = []
        self.now = 0
        # Bodies by bit. Those that follow from the events are added unless a test sets them, to
        # bytes or to None.
        self.features = {
            Feature.HOSTNAME: self.encoder.string(hostname),
            Feature.OSRELEASE: self.encoder.string(kernel),
            Feature.ARCH: self.encoder.string(arch),
            Feature.NRCPUS: self.encoder.u32(cpus, cpus),
        }

    def event(self, name="cpu-clock", **attr):
        """`name` may be a Tracepoint. See Event for the rest."""
        first_id = 100 * (len(self.events) + 1)
        if isinstance(name, Tracepoint):
            attr = {"type": 2, "config": name.id, "tracepoint": name, "period": 1,
                    "fields": USUAL_FIELDS | Field.RAW, **attr}
            name = name.name
        kind, config = TYPE_AND_CONFIG.get(name, (4, first_id))
        self.events.append(Event(name, **{"type": kind, "config": config,
                                          "ids": [first_id, first_id + 1], **attr}))
        return self.events[-1]

    @property
    def first_event(self):
        return self.events[0] if self.events else self.event()

    def clock(self, at, step=0):
        self.now = self.now + step if at is None else at
        return START + self.now

    def record(self, kind, body=b"", misc=0):
        """Any record, as it is."""
        self.records.append((kind, self.encoder.record(kind, body, misc)))

    def sample(self, event=None, *, pid=100, stack=(0x1000,), at=None, repeat=1, **values):
        """`stack` is innermost first. `values` are Field's names in lower case, or `misc`.

        `callchain` replaces the chain that `stack` gives; `time` is on the file's own clock;
        `read` is a list of (id, value); `raw` may be a dict of a tracepoint's fields.
        """
        event = event or self.first_event
        in_kernel = bool(stack) and stack[0] >= 2**63
        if isinstance(values.get("raw"), dict):
            values["raw"] = event.tracepoint.raw(self.encoder, values["raw"])
        values = {"pid": pid, "tid": pid, "cpu": 0, "cgroup": 1, "ip": stack[0] if stack else 0,
                  "callchain": with_markers(stack), **values}
        for _ in range(repeat):
            body = event.sample(self.encoder, {"time": self.clock(at, MS), **values})
            self.record(Type.SAMPLE, body, values.get("misc", Misc.KERNEL if in_kernel else
                                                      Misc.USER))

    def side_band(self, kind, body, misc=0, *, event=None, at=None, synthesized=False, **trailer):
        """A kernel record with its trailer, which is all zeros if perf made the record up."""
        values = {"pid": 0, "tid": 0, "cpu": 0, "time": self.clock(at), **trailer}
        trailer = (event or self.first_event).trailer(self.encoder, values)
        self.record(kind, body + (bytes(len(trailer)) if synthesized else trailer), misc)

    def cgroup(self, id, path, **when):
        self.side_band(Type.CGROUP, self.encoder.u64(id) + c_string(path), **when)

    def comm(self, pid, name, tid=None, exec=False, **when):
        tid = pid if tid is None else tid
        self.side_band(Type.COMM, self.encoder.u32(pid, tid) + c_string(name),
                       Misc.EXEC if exec else 0, pid=pid, tid=tid, **when)

    def fork(self, pid, parent, tid=None, parent_tid=None, **when):
        """A new process or, if `pid` is `parent`, a new thread."""
        self._task(Type.FORK, (pid, parent, tid or pid, parent_tid or parent), **when)

    def exit(self, pid, tid=None, **when):
        self._task(Type.EXIT, (pid, 1, tid or pid, 1), **when)

    def _task(self, kind, ids, at=None, synthesized=False, **when):
        body = self.encoder.u32(*ids) + self.encoder.u64(0 if synthesized else self.clock(at))
        self.side_band(kind, body, Misc.EXEC if synthesized else 0, pid=ids[0], tid=ids[2],
                       synthesized=synthesized, **when)

    def mmap(self, pid, start, size, path, offset=0, *, build_id=None, device=(0, 0), inode=0,
             generation=0, prot=5, old=False, **when):
        """A pid of -1 is the kernel. `build_id` is in hex; `old` asks for MMAP, not MMAP2."""
        misc = Misc.KERNEL if pid == -1 else Misc.USER
        identity = self.encoder.pack("IIQQ", *device, inode, generation)
        if build_id:
            misc |= Misc.BUILD_ID
            identity = self.encoder.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        body = (self.encoder.u32(pid, max(pid, 0)) + self.encoder.u64(start, size, offset)
                + (b"" if old else identity + self.encoder.u32(prot, 2)) + c_string(path))
        self.side_band(Type.MMAP if old else Type.MMAP2, body, misc, pid=pid, tid=pid, **when)

    def kernel_map(self, start=KERNEL_TEXT, size=0x1000000, **more):
        self.mmap(-1, start, size, "[kernel.kallsyms]_text", start, **more)

    def ksymbol(self, address, size, name, removed=False, **when):
        body = self.encoder.pack("QIHH", address, size, 1, removed) + c_string(name)
        self.side_band(Type.KSYMBOL, body, **when)

    def lost(self, count, **when):
        self.side_band(Type.LOST, self.encoder.u64(self.first_event.ids[0], count), **when)

    def lost_samples(self, count, misc=0, **when):
        """With time=0, as perf sums up at the end."""
        self.side_band(Type.LOST_SAMPLES, self.encoder.u64(count), misc, **when)

    def throttle(self, start, end):
        id = self.first_event.ids[0]
        for kind, at in (Type.THROTTLE, start), (Type.UNTHROTTLE, end):
            self.side_band(kind, self.encoder.u64(START + at, id, id), at=at)

    def deferred_chain(self, pid, cookie, frames, tid=None, **when):
        self.side_band(Type.CALLCHAIN_DEFERRED, self.encoder.u64(cookie, len(frames), *frames),
                       Misc.USER, pid=pid, tid=tid or pid, **when)

    def finish_round(self):
        self.record(Type.FINISHED_ROUND)

    def build_id(self, path, build_id, kernel=False):
        """An entry in the file's table of build ids."""
        body = (self.encoder.pack("i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2)
                + padded(as_bytes(path) + b"\0", 64))
        entry = self.encoder.record(0, body, 1 << 15 | (Misc.KERNEL if kernel else Misc.USER))
        self.features[Feature.BUILD_ID] = self.features.get(Feature.BUILD_ID, b"") + entry

    def group(self, leader, size):
        self.features[Feature.GROUP_DESC] = (self.encoder.u32(1) + self.encoder.string("group")
                                             + self.encoder.u32(self.events.index(leader), size))

    def wall_clock(self, unix_ns):
        """The wall time at START."""
        self.features[Feature.CLOCK_DATA] = self.encoder.pack("IIQQ", 1, 1, unix_ns, START)

    def all_features(self, compress):
        encoder = self.encoder
        events = self.events or [self.event()]
        derived = {Feature.EVENT_DESC: encoder.u32(len(events), self.attr_size) + b"".join(
            event.attr(encoder, self.attr_size) + encoder.u32(len(event.ids))
            + encoder.string(event.name) + encoder.u64(*event.ids) for event in events)}
        if tracepoints := [event.tracepoint for event in events if event.tracepoint]:
            derived[Feature.TRACING_DATA] = tracing_data(encoder, tracepoints, self.long_size)
        if compress:
            derived[Feature.COMPRESSED] = encoder.u32(0, 1, 1, 1, 1 << 24)
        return {bit: body for bit, body in {**derived, **self.features}.items() if body is not None}

    def all_records(self, killed):
        return self.records

    def contents(self, form="file", *, compress=None, chunk=4096, killed=False, **header):
        """The bytes of a "file" or a "pipe"; for a "directory", those of its files by name.

        `compress` is Type.COMPRESSED or Type.COMPRESSED2, with `chunk` bytes of records in each.
        `killed` leaves out what a recorder writes last. For `header`, see containers.file().
        """
        features, records = self.all_features(compress), self.all_records(killed)
        if form == "directory":
            return containers.directory(self, features, records, compress, chunk, killed=killed)
        data = containers.join(self.encoder, records, compress, chunk)
        if form == "pipe":
            return containers.pipe(self, features, data)
        return containers.file(self, features, data, killed=killed, **header)

    def write(self, path="perf.data", form="file", **options):
        path, contents = Path(path), self.contents(form, **options)
        if form == "directory":
            path.mkdir()
            for name, data in contents.items():
                (path / name).write_bytes(data)
        else:
            path.write_bytes(contents)
        return path


def with_markers(stack):
    chain, context = [], None
    for address in stack:
        if address < FIRST_MARKER and context != (KERNEL if address >= 2**63 else USER):
            context = KERNEL if address >= 2**63 else USER
            chain.append(context)
        chain.append(address)
    return chain
