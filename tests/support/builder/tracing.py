"""Tracepoint formats, raw data that fits them, and the section in which perf keeps formats."""
import re
from collections import namedtuple

from .encoding import as_bytes

Member = namedtuple("Member", "declaration name offset size signed item_size")

SIZES = {"char": 1, "bool": 1, "short": 2, "int": 4, "pid_t": 4, "long": 8, "void *": 8,
         **{f"{sign}{bits}": bits // 8 for sign in "us" for bits in (8, 16, 32, 64)}}
COMMON = ["unsigned short common_type", "unsigned char common_flags",
          "unsigned char common_preempt_count", "int common_pid"]
HEADER_PAGE = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
               b"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
               b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n")


def lay_out(declarations):
    offset = 0
    for declaration in declarations:
        located, unsigned, base, name, length = re.fullmatch(
            r"(__\w+_loc )?(unsigned )?(.+?)(?:\[\])? (\w+)(?:\[(\d*)\])?", declaration).groups()
        unit = 4 if located else SIZES[base]
        offset += -offset % unit
        size = unit if length is None else unit * int(length or 0)
        signed = not unsigned and not base.startswith(("u", "bool", "void"))
        yield Member(declaration, name, offset, size, signed, SIZES[base])
        offset += size


class Tracepoint:
    """Tracepoint("sched:wake", 7, "char comm[16]", "pid_t pid", "__data_loc char[] path")

    A test that wants a damaged format changes `format`.
    """

    def __init__(self, name, id, *declarations):
        self.name = name
        self.id = id
        self.system, event = name.split(":")
        self.members = list(lay_out(COMMON + list(declarations)))
        lines = [f"\tfield:{m.declaration};\toffset:{m.offset};\tsize:{m.size};"
                 f"\tsigned:{m.signed:d};\n" for m in self.members]
        self.format = (f"name: {event}\nID: {id}\nformat:\n{''.join(lines[:len(COMMON)])}\n"
                       f"{''.join(lines[len(COMMON):])}\nprint fmt: \"\"\n")

    @classmethod
    def cgroup(cls, action, id):
        """The kernel's cgroup_mkdir, cgroup_rmdir or cgroup_rename."""
        return cls(f"cgroup:cgroup_{action}", id, "int root", "int level", "u64 id",
                   "__data_loc char[] path")

    def raw(self, encoder, values):
        """Values are integers, lists of them, texts or bytes; those left out are zero."""
        data = bytearray(self.members[-1].offset + self.members[-1].size)
        values = {"common_type": self.id, **values}
        for member in self.members:
            content = self._content(encoder, member, values.get(member.name, b""))
            end = member.offset + member.size
            if member.declaration.startswith("__"):
                place = len(data) - (end if member.declaration.startswith("__rel_loc") else 0)
                data[member.offset:end] = encoder.u32(len(content) << 16 | place)
                data += content
            else:
                size = member.size or len(content)
                data[member.offset:end] = content.ljust(size, b"\0")[:size]
        return bytes(data)

    @staticmethod
    def _content(encoder, member, value):
        if isinstance(value, str):
            return as_bytes(value) + b"\0"
        if isinstance(value, bytes):
            return value
        return b"".join((item % 256**member.item_size).to_bytes(member.item_size, encoder.order)
                        for item in (value if isinstance(value, list) else [value]))


def tracing_data(encoder, tracepoints, long_size=8):
    def sized(text):
        return encoder.u64(len(as_bytes(text))) + as_bytes(text)

    systems = {}
    for tracepoint in tracepoints:
        systems.setdefault(tracepoint.system, []).append(sized(tracepoint.format))
    ftrace = systems.pop("ftrace", [])
    return b"".join([
        b"\x17\x08\x44tracing0.6\0", encoder.pack("?BI", encoder.big_endian, long_size, 4096),
        b"header_page\0", sized(HEADER_PAGE), b"header_event\0", sized(b""),
        encoder.u32(len(ftrace)), *ftrace, encoder.u32(len(systems)),
        *(as_bytes(system) + b"\0" + encoder.u32(len(formats)) + b"".join(formats)
          for system, formats in systems.items()),
        encoder.u32(0, 0), sized(b"")])
