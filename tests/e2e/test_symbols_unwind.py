"""Real programs, recorded by perf: names and unwound stacks, against perf and known shapes."""
import re
import struct
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.builder import Field, PerfData
from support.builder.event import USUAL_FIELDS
from support.elf import SOURCES, Elf, compile_c, names
from support.programs import Database, cganalyze, load, run

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

NO_FRAME_POINTERS = "-fomit-frame-pointer"
PYTHON = """
import json, re, time
while time.process_time() < 0.4:
    re.findall(r"[0-9]+", json.dumps(sorted(str(n * n) for n in range(5000))))
"""


def record(*command, graph, frequency=2000):
    # perf 6.1 keeps a process's mappings past an exec, and cannot unwind through a library that
    # it then sees twice. At fixed addresses, the new mappings replace or precede the old.
    run("setarch", "-R", "perf", "record", "-o", "perf.data", "-e", "cpu-clock", "-F", frequency,
        "-m", "8M", "--no-bpf-event", "--call-graph", graph, "--", *command)


def real_programs(graph):
    Path("work.py").write_text(PYTHON)
    # as and ld stay out: fixed addresses do not save their stacks from the flaw noted above.
    run("g++", "-O2", NO_FRAME_POINTERS, "-o", "catalog", SOURCES / "catalog.cc")
    record("sh", "-ec", f"g++ -O2 -S {SOURCES}/catalog.cc; ./catalog 0.4; {sys.executable} work.py",
           graph=graph)


def our_stacks(db):
    """For each sample, its (symbol, dso) from the innermost frame outwards."""
    stacks = {sample: [] for sample in db.column("SELECT sample_id FROM samples ORDER BY 1")}
    for sample, *frame in db.rows("""SELECT sample_id, f.symbol, f.dso FROM samples
                                     JOIN stack_frames f USING (stack_id) ORDER BY 1, depth"""):
        stacks[sample].append(tuple(frame))
    return list(stacks.values())


def perfs_stacks():
    text = run("perf", "script", "--no-inline", "-F", "comm,ip,sym,dso").stdout
    text = re.sub(r"\tf{16} .*\n", "", text)  # where the copy of the stack ran out
    return [[(None if symbol == "[unknown]" else symbol, dso)
             for symbol, dso in re.findall(r"(?m)^\t *\w+ (.*) \((.*)\)$", sample)]
            for sample in text.split("\n\n")[:-1]]


def assert_agreement(pairs):
    differing = Counter((str(ours), str(theirs)) for ours, theirs in pairs if ours != theirs)
    assert len(pairs) > 500
    assert differing.total() <= 0.005 * len(pairs), differing.most_common(10)


def test_top_frames_of_real_programs_agree_with_perf():
    real_programs("fp")
    ours, theirs = our_stacks(load("perf.data")), perfs_stacks()
    assert len(ours) == len(theirs)
    assert_agreement([(a[0][0], b[0][0]) for a, b in zip(ours, theirs) if b and b[0][0]])
    assert "shop::Catalog::restock" in {stack[0][0] for stack in ours}


def test_unwound_stacks_of_real_programs_agree_with_perf():
    real_programs("dwarf")
    ours, theirs = our_stacks(load("perf.data")), perfs_stacks()
    assert len(ours) == len(theirs)
    # perf does not read the last word of a copied stack, so a cut one may lack our last frame.
    pairs = [(a[:-1] if a[:-1] == b and a[-1][0] != "_start" else a, b)
             for a, b in zip(ours, theirs) if b]
    assert_agreement(pairs)


@pytest.mark.parametrize("flags", ["-pie", "-static", "-fno-asynchronous-unwind-tables"])
def test_stacks_without_frame_pointers_have_their_known_shapes(flags):
    elf = compile_c("frames", SOURCES / "frames.c", NO_FRAME_POINTERS, flags)
    record("./frames", 0.3, graph="dwarf")
    own = set(re.findall(r"FRAME \w+ (\w+)\(", (SOURCES / "frames.c").read_text())) | {"main"}
    shapes = Counter()
    for stack in our_stacks(load("perf.data")):
        functions = [symbol for symbol, dso in stack if dso == str(elf.path)]
        if own & set(functions):
            assert functions[-1] == "_start", stack
            if "handler" in functions and flags == "-static":  # with all of libc's symbols
                assert functions[functions.index("handler") + 1] == "__restore_rt"
            shapes[" ".join(name for name in reversed(functions) if name in own)] += 1
    whole = ["main sorting compare", "main" + " recursing" * 6 + " spin", "main realigned spin",
             "main raising handler spin", "main asking_time"]
    assert all(shapes[shape] for shape in whole), shapes
    assert all(any(full.startswith(shape) for full in whole) for shape in shapes), shapes


def test_stacks_that_end_early_are_counted_by_cause(home):
    compile_c("frames", SOURCES / "frames.c", NO_FRAME_POINTERS)
    record("./frames", 0.1, graph="dwarf,64")
    db = load("perf.data")
    assert db.diagnostics()["unwind_out_of_stack"] > db.value("SELECT count(*) * 0.9 FROM samples")
    run("rm", "-r", "frames", home / ".debug")
    assert load("perf.data").diagnostics()["unwind_without_file"] > 0


def test_a_thread_in_mid_exec_has_no_user_stack_and_needs_no_warning():
    recording = PerfData()
    recording.event(fields=USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER, regs_user=2**9 - 1)
    recording.sample(stack=[0x5000], callchain=[], regs_user=[0] * 7 + [0x8000, 0x5000],
                     stack_user=bytes(32))
    assert "unwind" not in cganalyze("load", recording.write()).stderr
    assert Database().diagnostics()["unwind_without_mapping"] == 1


def test_a_killed_perf_is_not_taken_for_another_architecture():
    recording = PerfData()
    recording.event(fields=USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER, regs_user=2**9 - 1)
    recording.sample(stack=[0x5000], callchain=[], regs_user=[0] * 7 + [0x8000, 0x5000],
                     stack_user=bytes(32))
    assert "not name its architecture" in cganalyze("load", recording.write(killed=True)).stderr


def arm64_library():
    Path("lib.s").write_text("""
        .macro function name
        .globl \\name; .type \\name, %function; \\name: .cfi_startproc
        .endm
        .macro finish name
        ret; .cfi_endproc; .size \\name, . - \\name
        .endm
        function leaf; nop; finish leaf
        function middle
        sub sp, sp, 32; .cfi_def_cfa_offset 32; str x30, [sp, 8]; .cfi_offset x30, -24
        bl leaf; in_middle: finish middle
        function root; .cfi_undefined x30; bl middle; in_root: finish root
        """)
    run("aarch64-linux-gnu-as", "-o", "lib.o", "lib.s")
    run("aarch64-linux-gnu-ld", "-shared", "--build-id", "--eh-frame-hdr", "-o", "lib.so", "lib.o")
    return Elf("lib.so")


def test_arm64_link_register_gives_a_frameless_leaf_its_caller():
    elf, recording = arm64_library(), PerfData(arch="aarch64")
    recording.event(fields=USUAL_FIELDS | Field.REGS_USER, regs_user=1 << 30)
    elf.map(recording)
    # In `middle`, the register is stale: it is what the call of `leaf` has left.
    for ip in "leaf", "in_middle":
        recording.sample(stack=[elf.mapped(ip), elf.mapped("in_root")],
                         regs_user=[elf.mapped("in_middle")])
    assert [[symbol for symbol, _ in stack] for stack in our_stacks(load(recording.write()))] == [
        ["leaf", "middle", "root"], ["middle", "root"]]


def test_arm64_frames_and_stubs():
    elf, recording = arm64_library(), PerfData(arch="aarch64")
    recording.event(fields=USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER, regs_user=2**33 - 1)
    elf.map(recording)
    signature = 0x2A << 48
    recording.sample(stack=[elf.mapped("leaf")], callchain=[],
                     regs_user=[0] * 30 + [elf.mapped("in_middle"), 0x8000, elf.mapped("leaf")],
                     stack_user=struct.pack("4Q", 0, signature | elf.mapped("in_root"), 0, 0))
    db = load(recording.write())
    assert [symbol for symbol, _ in our_stacks(db)[0]] == ["leaf", "middle", "root"]
    assert not [name for name in db.diagnostics() if name.startswith("unwind")]

    listing = run("aarch64-linux-gnu-objdump", "-d", "lib.so").stdout
    stubs = {name: int(start, 16) for start, name in re.findall(r"(\w+) <(\w+@plt)>:", listing)}
    assert names(elf.recording(*stubs.values())) == list(stubs) and len(stubs) == 2
