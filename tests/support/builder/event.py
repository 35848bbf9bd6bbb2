"""An event: its attr, and the layouts that follow from it."""
import enum
from dataclasses import dataclass

from .encoding import padded


class Field(enum.IntFlag):
    """The bits of sample_type, in the order in which a sample holds their fields."""
    IDENTIFIER = 1 << 16
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    ID = 1 << 6
    STREAM_ID = 1 << 9
    CPU = 1 << 7
    PERIOD = 1 << 8
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    WEIGHT = 1 << 14
    WEIGHT_STRUCT = 1 << 24
    DATA_SRC = 1 << 15
    TRANSACTION = 1 << 17
    REGS_INTR = 1 << 18
    PHYS_ADDR = 1 << 19
    CGROUP = 1 << 21
    DATA_PAGE_SIZE = 1 << 22
    CODE_PAGE_SIZE = 1 << 23
    AUX = 1 << 20


class Read(enum.IntFlag):
    ENABLED = 1
    RUNNING = 2
    ID = 4
    GROUP = 8
    LOST = 16


BITS = {name.lower(): field.value for name, field in Field.__members__.items()}
SAMPLE_ORDER = list(BITS)
TRAILER_ORDER = ["tid", "time", "id", "stream_id", "cpu", "identifier"]
USUAL_FIELDS = (Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME | Field.CPU | Field.PERIOD
                | Field.CALLCHAIN | Field.CGROUP)
FLAG_BITS = {"inherit": 1, "exclude_user": 4, "exclude_kernel": 5, "exclude_hv": 6, "mmap": 8,
             "comm": 9, "freq": 10, "task": 13, "sample_id_all": 18, "mmap2": 23,
             "use_clockid": 25, "context_switch": 26, "cgroup": 32, "defer_callchain": 38,
             "defer_output": 39}
TYPE_AND_CONFIG = {"cycles": (0, 0), "instructions": (0, 1), "cpu-clock": (1, 0),
                   "task-clock": (1, 1), "page-faults": (1, 2), "context-switches": (1, 3),
                   "dummy": (1, 9), "offcpu-time": (1, 10)}
BRANCH_HW_INDEX = 1 << 17
BRANCH_COUNTERS = 1 << 19
# Fills what no test looks at, so that a reader that is one field off cannot get away with it.
FILLER = 0x0BADF00D0BADF00D


@dataclass
class Event:
    name: str
    type: int
    config: int
    ids: list
    fields: int = USUAL_FIELDS
    period: int = 1_000_000
    flags: tuple = ("sample_id_all",)
    read_format: int = 0
    branch_type: int = 0
    regs_user: int = 0
    regs_intr: int = 0
    clockid: int = 1
    tracepoint: object = None
    group_has_branch_counters: bool = False

    def attr(self, encoder, size):
        known = (encoder.pack("IIQQQQ", self.type, size, self.config, self.period, self.fields,
                              self.read_format)
                 + encoder.bit_fields(FLAG_BITS[flag] for flag in self.flags)
                 + encoder.pack("24xQQIiQ", self.branch_type, self.regs_user, 0, self.clockid,
                                self.regs_intr))
        return known.ljust(size, b"\0")[:size]

    def sample(self, encoder, values):
        return self._encode(encoder, SAMPLE_ORDER, values)

    def trailer(self, encoder, values):
        return self._encode(encoder, TRAILER_ORDER if "sample_id_all" in self.flags else [], values)

    def _encode(self, encoder, order, values):
        fields = int(self.fields)
        values = {"id": self.ids[0] if self.ids else 0, "period": self.period, **values}
        return b"".join(self._field(encoder, name, values) for name in order if fields & BITS[name])

    def _field(self, encoder, name, values):
        value = values.get(name)
        match name:
            case "identifier":
                return encoder.u64(values["id"])
            case "tid":
                return encoder.u32(values["pid"], value)
            case "cpu":
                return encoder.u32(value, 0)
            case "read":
                return self._counter_values(encoder, value or [(values["id"], values["period"])])
            case "callchain":
                return encoder.counted(value)
            case "raw":
                data = padded(bytes(4) + (value or b""))[4:]
                return encoder.u32(len(data)) + data
            case "branch_stack":
                return self._branches(encoder, value or 0)
            case "regs_user" | "regs_intr":
                return encoder.u64(2, *value) if value is not None else encoder.u64(0)
            case "stack_user":
                data = padded(value or b"")
                return encoder.u64(len(data)) + (data + encoder.u64(len(value)) if data else b"")
            case "aux":
                data = padded(value or b"")
                return encoder.u64(len(data)) + data
        return encoder.u64(FILLER if value is None else value)

    def _counter_values(self, encoder, readings):
        """`readings` are (id, value) pairs, the leader's first."""
        def optional(*pairs):
            return [word for bit, word in pairs if self.read_format & bit]

        times = optional((Read.ENABLED, FILLER), (Read.RUNNING, FILLER))
        each = [[value, *optional((Read.ID, id_), (Read.LOST, 0))] for id_, value in readings]
        if self.read_format & Read.GROUP:
            return encoder.u64(len(each), *times, *sum(each, []))
        return encoder.u64(each[0][0], *times, *each[0][1:])

    def _branches(self, encoder, count):
        has_counters = self.branch_type & BRANCH_COUNTERS or self.group_has_branch_counters
        words = bool(self.branch_type & BRANCH_HW_INDEX) + count * (4 if has_counters else 3)
        return encoder.u64(count, *[FILLER] * words)
