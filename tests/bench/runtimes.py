"""What reading Python and Java costs."""
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from bench.measure import added, compare, in_turn, own_cgroup, row, spread
from support.programs import CGREC, load, run
from support.recording import background
from support.runtimes import (DEBIAN_JAVA, DEBIAN_PYTHON, SOURCES, find_program,
                              write_java_sources)

JAVA_HOME = Path(DEBIAN_JAVA).resolve().parents[1]
WARM_SECONDS, SECONDS = 1.5, 2
MEMORY_SECONDS = 30


def disguised(path, symbol):
    """A prefix under which that file lacks the symbol by which cgrec knows the runtime."""
    copy = Path(path.name).resolve()
    shutil.copy(path, copy)
    copy.write_bytes(path.read_bytes().replace(symbol + b"\0", symbol[:-1] + b"_\0"))
    return ["unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', copy, path]


def disguises():
    return (disguised(Path(DEBIAN_PYTHON).resolve(), b"_PyEval_EvalFrameDefault"),
            disguised(JAVA_HOME / "lib/server/libjvm.so", b"gHotSpotVMStructs"))


def cpu_ns(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def steady_cost(workload, observer):
    """The observer's CPU ns for each second of the workload's, and the ns of one interruption."""
    with background(*workload, WARM_SECONDS + SECONDS + 0.2, stdout=subprocess.PIPE) as observed:
        observed.stdout.readline()
        with background(*observer, "-p", observed.pid, stdout=subprocess.DEVNULL) as process:
            time.sleep(WARM_SECONDS)
            before = cpu_ns(process.pid), cpu_ns(observed.pid)
            time.sleep(SECONDS)
            own, work = added((cpu_ns(process.pid), cpu_ns(observed.pid)), before)
            gap_ns = float(observed.stdout.readline())
            process.terminate()
            process.wait()
    return own / work * 1e9, gap_ns


def sample_ns(workload, hertz):
    own_ns, gap_ns = steady_cost(workload, [CGREC, "-F", hertz])
    return own_ns / hertz + gap_ns


def per_sample():
    """The recorder's CPU time, and the interruption as the program itself sees it."""
    run(JAVA_HOME / "bin/javac", "-d", ".", SOURCES / "Gaps.java")
    workloads = {"Python": [DEBIAN_PYTHON, "-B", SOURCES / "gaps.py"],
                 "Java": [DEBIAN_JAVA, "Gaps"]}
    for (name, workload), disguise in zip(workloads.items(), disguises()):
        read, unread = in_turn(lambda: sample_ns(workload, 999),
                               lambda: sample_ns([*disguise, *workload], 999), times=5)
        row(f"CPU a sample, 20 {name} frames; `auto` without reading them",
            *(spread([ns / 1000 for ns in side], " µs") for side in (read, unread)),
            "+" + spread([100 * (ours / bare - 1) for ours, bare in zip(read, unread)], "%"))


def against_py_spy():
    measure = "CPU a second, Python stacks at 100 Hz; `py-spy record --nonblocking`"
    workload = [DEBIAN_PYTHON, "-B", SOURCES / "gaps.py"]
    if not (py_spy := find_program("py-spy")):
        return row(measure, "", "not installed")
    peer = [py_spy, "record", "--nonblocking", "-r", 100, "-f", "raw", "-o", "py-spy.txt"]
    compare(measure, *in_turn(lambda: 100 * sample_ns(workload, 100),
                              lambda: steady_cost(workload, peer)[0], times=5), " ms", 1e-6)


WORKER = """import ast, difflib, inspect, json, pydoc, time
while True:
    for module in ast, difflib, json, inspect:
        pydoc.render_doc(module)
        time.sleep(2)"""


def private_mb(pid):
    """Of a process and its children. Rings are shared with the kernel, and do not count."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        words = Path(f"/proc/{pid}/status").read_text().split()
        return int(words[words.index("RssAnon:") + 1]) / 1000 + sum(map(private_mb, children))
    except (OSError, ValueError):  # it has ended
        return 0


def memory():
    write_java_sources("Many.java", 300)
    with own_cgroup() as parent, ExitStack() as running:
        def start(*words):
            running.enter_context(background(*parent.command(*words)))

        recorder = running.enter_context(background(CGREC, "-G", parent.path))
        for _ in range(100):
            start(DEBIAN_PYTHON, "-B", "-c", WORKER)
        for i in range(10):
            start(JAVA_HOME / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-d", str(i), "Many.java")
        peak, end = 0, time.monotonic() + MEMORY_SECONDS
        while time.monotonic() < end:
            peak = max(peak, private_mb(recorder.pid))
            time.sleep(0.1)
        recorder.terminate()
        recorder.wait()
    assert {"python", "java"} <= set(load().column("SELECT DISTINCT kind FROM stack_frames"))
    row("peak memory, 100 Python workers and 10 runs of javac", spread([peak], " MB"))
