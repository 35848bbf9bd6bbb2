"""ELF files made for a test, what binutils says about them, and recordings of their addresses."""
import os
import re
import shutil
from pathlib import Path

from .builder import PerfData
from .programs import ROOT, load, run

SOURCES = ROOT / "tests" / "workloads"
BASE = 0x7F0000000000
PAGE = 4096


class Elf:
    """It is read once, so it still answers after the file has been stripped or removed."""

    def __init__(self, path):
        self.path = Path(path).resolve()
        text = run("readelf", "-Wlns", path).stdout
        self.build_id = next(iter(re.findall(r"Build ID: (\w+)", text)), None)
        self.symbols = {name: (int(value, 16), int(size, 0)) for value, size, name in re.findall(
            r"(?m)^ *\d+: (\w+) +(\w+) \w+ +\w+ +\w+ +\d+ (\S+)$", text)}
        code = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", text)
        self.code_offset, self.code_address, self.code_size = (
            [int(word, 16) for word in code.groups()] if code else [0, 0, 0])

    def mapped(self, address):
        """Where a function, or an address of the linker's, lies once map() has been called."""
        address = self.symbols[address][0] if isinstance(address, str) else address
        return BASE + address - self.code_address + self.code_offset

    def map(self, recording, pid=100, path=None, **identity):
        """By default the mapping carries the file's build id."""
        start = self.code_offset // PAGE * PAGE
        recording.mmap(pid, BASE + start, self.code_offset + self.code_size - start,
                       str(path or self.path), start, **identity or {"build_id": self.build_id})

    def sample(self, recording, *addresses, pid=100):
        for address in addresses:
            recording.sample(pid=pid, stack=[self.mapped(address)])

    def recording(self, *addresses, path=None, **identity):
        recording = PerfData()
        self.map(recording, path=path, **identity)
        self.sample(recording, *addresses)
        return recording

    def inode(self):
        status = self.path.stat()
        return {"device": (os.major(status.st_dev), os.minor(status.st_dev)),
                "inode": status.st_ino}

    def split(self, debug_path):
        """Moves the symbols to a debug file."""
        Path(debug_path).parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", self.path, debug_path)
        run("strip", self.path)


def compile_c(path, source, *flags, compiler="cc"):
    """`source` is the text, or the path of a file."""
    if isinstance(source, str):
        text, source = source, Path(f"{path}.c")
        source.write_text(text)
    run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, "-o", path, source)
    return Elf(path)


def program(path, function, *flags):
    """Whatever its name, the function lies at the same offset."""
    return compile_c(path, f"""
        __attribute__((noipa)) static int {function}(int n) {{ return 3 * n; }}
        int main(int argc, char **argv) {{ return {function}(argc) + 1; }}
        """, *flags)


def copy(source, destination):
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def by_id(root, build_id, suffix=""):
    """A path under ROOT/.build-id, whose folder now exists."""
    path = Path(root, ".build-id", build_id[:2], build_id[2:] + suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def names(recording, *options, **more):
    """Loads a built recording, and returns the symbol of each sample."""
    db = load(recording.write(), *options, **more)
    return db.column("SELECT symbol FROM samples ORDER BY sample_id")


def this_host():
    return {"hostname": os.uname().nodename, "kernel": os.uname().release}
