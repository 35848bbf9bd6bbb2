"""Recording the Python and Java programs of known shape, and judging their stacks."""
import os
import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from support.programs import ROOT, cgrec, load, run
from support.recording import background, wait_for

DEBIAN_PYTHON = "/usr/bin/python3"
DEBIAN_JAVA = "/usr/lib/jvm/default-java/bin/java"
SOURCES = ROOT / "tests/workloads/runtimes"
PYTHON_PARTS = "calls generators coroutines callbacks recursion threads forks churn".split()
JAVA_PARTS = "inlining mixing dispatch natives".split()
JAVA_OPTIONS = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shapes::spin",
                "-XX:CompileCommand=exclude,Shapes::slow", "-Xmx64m"]

# Who may call whom, among the programs' own functions. None stands for the thread's root.
PYTHON_CALLS = {
    None: "<module> in_thread",
    "<module>": "name_thread repeat",
    "repeat": " ".join(PYTHON_PARTS) + " naps cpu_time",
    "calls": "__init__ règlement", "__init__": "spin", "règlement": "spin",
    "generators": "relay", "relay": "produce", "produce": "spin",
    "coroutines": "serve handle", "serve": "handle", "handle": "fetch", "fetch": "spin",
    "callbacks": "compare", "compare": "spin",
    "recursion": "descend", "descend": "descend spin",
    "threads": "<listcomp>", "in_thread": "spin",
    "forks": "in_child", "in_child": "spin",
    "churn": "via_0 via_1 <module>", "via_0": "outer_", "via_1": "outer_", "outer_": "inner_",
    "inner_": "spin",
    "naps": "short_nap long_nap",
}
JAVA_CALLS = {
    None: "main",
    "main": "nameThread repeat",
    "repeat": " ".join(JAVA_PARTS) + " unloading naps clock",
    "inlining": "middle", "middle": "inner", "inner": "spin",
    "mixing": "fast", "fast": "slow", "slow": "spin",
    "dispatch": "settle", "settle": "spin",
    "unloading": "make via0 via1", "make": "define <init>", "via0": "run", "via1": "run",
    "run": "step", "step": "spin",
    "naps": "shortNap longNap",
}


class Frame(NamedTuple):
    kind: str
    symbol: str
    file: str
    line: int


class Stack(NamedTuple):
    weight: int
    ending: str
    frames: list  # from the root

    def symbols(self, kind=None):
        return [frame.symbol for frame in self.frames if kind in (None, frame.kind)]


def frames_by_stack(db):
    frames = defaultdict(list)
    for stack_id, *frame in db.rows("""SELECT stack_id, kind, symbol, file, line FROM stack_frames
                                       ORDER BY stack_id, depth DESC"""):
        frames[stack_id].append(Frame(*frame))
    return frames


def stacks_of(db, condition="comm = 'measured'", event="cpu-clock"):
    """Weighted by their periods."""
    frames = frames_by_stack(db)
    is_sleep = event == "offcpu-time"
    return [Stack(weight, ending, frames[stack_id]) for stack_id, weight, ending in db.rows(f"""
        SELECT stack_id, sum(period), ending FROM samples LEFT JOIN stacks USING (stack_id)
        WHERE (event = 'offcpu-time') = {is_sleep} AND {condition} GROUP BY 1""")]


def share(stacks, predicate):
    return sum(s.weight for s in stacks if predicate(s)) / sum(s.weight for s in stacks)


def own_frames(stack):
    return [frame for frame in stack.frames
            if re.search(r"shapes\.py$|^<made|^Shapes\.java$", frame.file or "")]


def short_name(frame):
    return re.sub(r"\d{5}$", "", frame.symbol.rsplit(".", 1)[-1])


def is_nameless(frame):
    return frame.symbol == "_PyEval_EvalFrameDefault" or (
        frame.kind == "jit" and frame.symbol in (None, "Interpreter"))


def is_whole(stack, kind):
    """It reaches its root, and no frame that should have one of the runtime's names lacks it."""
    return stack.ending == "root" and bool(stack.symbols(kind)) and not any(
        map(is_nameless, stack.frames))


@cache
def source_lines(kind):
    return (SOURCES / {"python": "shapes.py", "java": "Shapes.java"}[kind]).read_text().splitlines()


def flaw_of(stack, kind):
    """What is impossible about a stack, or None. A frame without a name is no flaw."""
    calls = PYTHON_CALLS if kind == "python" else JAVA_CALLS
    own = own_frames(stack)
    serials = {serial for frame in own for serial in re.findall(r"\d{5}", frame.symbol + frame.file
               .rsplit("/")[-1])}
    ways = [int(frame.symbol[-1]) for frame in own if "via" in frame.symbol]
    if len(serials) > 1 or any(int(serial) % 2 != way for serial in serials for way in ways):
        return f"mixes rounds: {stack.symbols(kind)}"
    caller, is_sure = None, stack.ending == "root"
    for frame in stack.frames:
        if frame.kind == "jit" and is_nameless(frame) and caller:
            is_sure = False
        if frame not in own:
            continue
        name = short_name(frame)
        if is_sure and name not in calls.get(caller and short_name(caller), "").split():
            return f"{caller} calls {frame}"
        if is_sure and caller and name == "spin" and not caller.file.startswith("<"):
            if "spin(" not in source_lines(kind)[(caller.line or 1) - 1]:
                return f"{caller} has the wrong line"
        caller, is_sure = frame, True
    return None


def check_shapes(stacks, kind, parts, least_whole=0.97):
    assert [flaw for stack in stacks if (flaw := flaw_of(stack, kind))] == []
    assert share(stacks, lambda stack: is_whole(stack, kind)) >= least_whole, max(
        (stack for stack in stacks if not is_whole(stack, kind)), key=lambda stack: stack.weight)
    seen = {short_name(frame) for stack in stacks for frame in own_frames(stack)}
    assert {"in_thread" if part == "threads" else part for part in parts} <= seen


def check_naps(db, kind):
    """The program sleeps in two functions, which have the same native frames."""
    stacks = stacks_of(db, event="offcpu-time")
    check_shapes(stacks, kind, ["naps"])
    for nap in "short", "long":
        assert share(stacks, lambda stack: any(
            short_name(frame).startswith(nap) for frame in own_frames(stack)[-1:])) > 0.05


def is_asleep(pid):
    return all(path.read_text().rsplit(") ")[-1][0] == "S"
               for path in Path(f"/proc/{pid}/task").glob("*/stat"))


def check_stuck_threads(python):
    """They fell asleep before the recording, and never wake."""
    with background(python, "-B", SOURCES / "stuck.py", stdout=subprocess.PIPE) as parent:
        pids = [parent.pid, int(parent.stdout.readline())]
        wait_for(lambda: len(os.listdir(f"/proc/{pids[0]}/task")) == 3)
        wait_for(lambda: all(map(is_asleep, pids)))
        cgrec("--off-cpu", "--interval", "250ms", "--duration", 1, "-p", "%d,%d" % tuple(pids))
    stacks = stacks_of(load(), "true", "offcpu-time")
    for place in "in_first_thread", "in_second_thread", "in_child", "in_parent":
        assert share(stacks, lambda stack: stack.symbols("python")[-1:] == [place]) > 0.24


def program_folders():
    """Those below $RUNTIMES_DIR, then those of PATH."""
    below = sorted(Path(os.environ.get("RUNTIMES_DIR") or os.devnull).glob("*/bin"))
    return [*below, *map(Path, os.get_exec_path())]


def find(pattern, version_of):
    """One program for each version. Those in $RUNTIMES_DIR go first."""
    by_version = {}
    for folder in program_folders():
        for program in sorted(folder.glob("*")):
            if re.fullmatch(pattern, program.name) and (version := version_of(program)):
                by_version.setdefault(version, program.resolve())
    return {"params": list(by_version.values()), "ids": list(by_version)}


def find_program(name):
    return next((folder / name for folder in program_folders() if (folder / name).exists()), None)


def write_java_sources(path, count):
    """Work for javac."""
    Path(path).write_text("".join(f"""
        class C{number} {{
            java.util.List<String> f(java.util.Map<String, Integer> map) {{
                return map.entrySet().stream().filter(entry -> entry.getValue() > {number})
                    .map(entry -> entry.getKey()).collect(java.util.stream.Collectors.toList());
            }}
        }}""" for number in range(count)))


def python_command(python, seconds, *parts):
    return [python, "-B", SOURCES / "shapes.py", seconds, *parts]


def compile_shapes(java, folder):
    run(Path(java).with_name("javac"), "-J-XX:TieredStopAtLevel=1", "-d", folder,
        SOURCES / "Shapes.java")
    return [Path(java), *JAVA_OPTIONS, "-cp", folder, "Shapes"]


def record(*command, options=(), **keywords):
    cgrec(*options, "--", *command, **keywords)
    return load()


def check_offsets(python):
    """Compares the recorder's table with this Python's headers."""
    minor, include = run(python, "-c", """import sys, sysconfig
print(sys.version_info[1], sysconfig.get_path("include"))""").stdout.split()
    run("cc", "-I", include, "-I", f"{include}/internal", "-o", "offsets",
        SOURCES / "python_offsets.c")
    real = dict(line.split() for line in run("./offsets").stdout.splitlines())
    table = (ROOT / "record/stacks/runtimes/python_layout.c").read_text()
    ours = {name: re.sub(r"PUBLISHED\((\d+)\)", r"-\1", values).split(",")[int(minor) - 8].strip()
            for name, values in re.findall(r"^\tROW\((\w+),(.*)\),$", table, re.M)}
    assert len(real) >= 19
    assert {name: ours[name] for name in real} == real
