"""Writes seeds for tests/fuzz/runtimes.c: runtime_seeds FUZZER FOLDER.

It reads the memory of its own children, which takes root where Yama restricts that.
"""
import re
import struct
import sys
import tempfile
import time
from pathlib import Path

from support.programs import run
from support.recording import background, wait_for
from support.runtimes import DEBIAN_JAVA, DEBIAN_PYTHON, compile_shapes, python_command


def sleeping_sp(pid):
    """The stack pointer of the measured thread, if it is blocked."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        if (task / "comm").read_text() == "measured\n":
            words = (task / "syscall").read_text().split()
            return len(words) > 2 and words[-2]
    return None


def image_of(fuzzer, command, module):
    with background(*command) as process:
        wait_for(lambda: sleeping_sp(process.pid))
        time.sleep(1)
        sp = wait_for(lambda: sleeping_sp(process.pid))
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        start = re.search(rf"^(\w+)-.*/{module}", maps, re.M)[1]
        return run(fuzzer, env={"IMAGE_OF": f"{process.pid} 0x{start} {sp}"}, text=False).stdout


def code_message(minor_version):
    name, file, table = "règle".encode("utf-16-le"), b"a.py", main.__code__.co_linetable
    head = struct.pack("IIQ6I", 0, minor_version, 8, len(name), 2, len(file), 1, 1, len(table))
    return head + name + file + table


def main(fuzzer, folder):
    for minor_version in 8, 10, 11:
        (folder / f"code-{minor_version}").write_bytes(code_message(minor_version))
    python = python_command(DEBIAN_PYTHON, 60, "naps")
    (folder / "python").write_bytes(image_of(fuzzer, python, "python3"))
    with tempfile.TemporaryDirectory() as classes:
        java, *options = compile_shapes(DEBIAN_JAVA, classes)
        for mode in "-Xint", "-Xcomp":
            command = [java, mode, "-XX:TieredStopAtLevel=1", *options, 60, "naps"]
            (folder / f"java{mode}").write_bytes(image_of(fuzzer, command, "libjvm"))


main(sys.argv[1], Path(sys.argv[2]))
