"""Stripped Go programs, judged by the symbols and the DWARF of the unstripped build."""
import os
import re
import shutil
from bisect import bisect
from pathlib import Path

from .elf import SOURCES, Elf
from .programs import BUILD, cgrec, load, run

LINKINGS = ["plain", "pie", "cgo", "cgo-pie"]


def build(go, linking, output, linker_flags=""):
    sources = [shutil.copy(SOURCES / "runtimes/library.go", ".")]
    if "cgo" in linking:
        Path("c.go").write_text('package main\n// static int one(void) { return 1; }\nimport "C"\n'
                                "var one = C.one()\n")
        sources.append("c.go")
    environment = {**os.environ, "GOCACHE": str(BUILD.resolve() / "go-cache"), "GOPROXY": "off",
                   "GOFLAGS": "", "GO111MODULE": "off", "CC": "cc", "CGO_ENABLED": "1"}
    run(go, "build", f"-buildmode={'pie' if 'pie' in linking else 'exe'}",
        f"-ldflags={linker_flags}", "-o", output, *sources, env=environment, timeout=900)


def check_stripped(go, linking):
    """Returns the share of the program's samples that have a name."""
    build(go, linking, "whole")
    build(go, linking, "app", "-s -w")
    assert ".symtab" not in run("readelf", "-S", "app").stdout
    cgrec("--no-counters", "-e", "cpu-clock:u", "-F", 5000, "--", "./app")
    db, elf = load("perf.data", "--inline"), Elf("app")
    shift = elf.code_address - elf.code_offset + text_of("whole") - text_of("app")
    samples = db.rows("""
        SELECT f."offset" + ?, s.symbol, f.file, f.line FROM samples AS s
        JOIN stack_frames AS f USING (stack_id) WHERE depth = 0 AND s.dso GLOB '*/app'""", shift)
    functions = sorted((int(start, 16), name) for start, name in re.findall(
        r"(?m)^(\w+) \w+ [Tt] (.*)", run("nm", "-S", "whole").stdout))
    named = [sample for sample in samples if sample[1]]
    places = run("llvm-addr2line", "-e", "whole", *[hex(row[0]) for row in named]).stdout

    for address, symbol, *_ in named:
        expected = functions[bisect(functions, (address + 1,)) - 1][1]
        assert plain(symbol) == plain(expected), hex(address)
    agreeing = sum(f"{os.path.basename(file or '')}:{line}" == os.path.basename(place)
                   for (*_, file, line), place in zip(named, places.splitlines()))
    assert agreeing > 0.99 * len(named)
    assert len(named) >= 0.99 * len(samples) > 200
    return len(named) / len(samples)


def text_of(program):
    return int(re.search(r" \.text +PROGBITS +(\w+)", run("readelf", "-WS", program).stdout)[1], 16)


def plain(name):
    """ELF symbols mark assembly, spell a middle dot as a dot, and list type arguments."""
    return re.sub(r"\[.*\]", "[]", name.removesuffix(".abi0").replace("·", "."))
