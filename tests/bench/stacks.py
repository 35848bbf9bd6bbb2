"""What whole stacks cost, beside frame pointers and perf's copies."""
import os
import subprocess
import time
from pathlib import Path
from statistics import median

from bench.inputs import build
from bench.measure import compare, cost, figure, in_turn, own_cgroup, row, spread
from bench.recorder import fresh, recorded
from bench.sleeps import times_as_much
from support.programs import CGANALYZE, CGREC, WORKLOADS, Database, command_line, run
from support.real_programs import PROGRAMS, Program, endings, percent_whole, recording_script

OURS = (CGREC, "-e", "cpu-clock")
# With random addresses, perf 6.1 stops unwinding early in processes that forked and exec'd.
PEER = ("setarch", "-R", "perf", "record", "-q", "-e", "cpu-clock", "-F", 999, "-o", "perf.data")
# Each runs for 10 to 20 s.
SCALES = {"redis": 100, "postgres": 300, "python": 350, "node": 350, "build": 1}


def record_program(recorder, name, stretch=1):
    """Returns the recorder's CPU time: that of all processes, less the workload's."""
    program = PROGRAMS.get(name) or Program("*", "rm -rf tree-*; " + build("gcc", "-O2", "all"))
    run("sh", "-euc", recording_script(program, 0, ":"))
    spent = cost(*fresh(*recorder), "--", "env", f"SCALE={stretch * SCALES[name]}", "bash",
                 "-ec", "sh -eu work.sh; times >spent").cpu_seconds
    times = (word.rstrip("s").split("m") for word in Path("spent").read_text().split())
    return spent - sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)


def file_size():
    for name in SCALES:
        record_program(OURS, name)
        row(f"file bytes a sample, {name}", figure(os.path.getsize("perf.data") / recorded()[0]))


def sample_cost(rates=(999, 5000), times=5):
    """All CPU time that the spinner did not spend spinning. A short run takes the start off."""
    def overhead(recorder, milliseconds):
        spent = cost(*fresh(*recorder), "sh", "-c", 'exec "$0" "$1" 30 >share', WORKLOADS / "gaps",
                     milliseconds)
        spun = (1 - float(Path("share").read_text())) * milliseconds / 1000
        return spent.cpu_seconds - spun, recorded()[0] if recorder else 0

    def extra(*recorder):
        long, short = overhead(recorder, 5200), overhead(recorder, 1200)
        return long[0] - short[0], long[1] - short[1]

    for hertz in rates:
        bare, *sides = in_turn(extra, *(
            lambda mode=mode: extra(*OURS, "-F", hertz, "--call-graph", mode, "--")
            for mode in ("auto", "fp")), times=times)
        unobserved = median(seconds for seconds, _ in bare)
        times_as_much(f"CPU a sample at {hertz:,} Hz, kernel and recorder; `--call-graph fp`",
                      *([1e9 * (seconds - unobserved) / samples for seconds, samples in side]
                        for side in sides))


def to_names():
    """The start of the tools weighs on a short recording, so there is also one of a minute."""
    def ours(*work):
        return record_program(OURS, *work) + cost(CGANALYZE, "load", "--force").cpu_seconds

    def peers(*work):
        return (record_program((*PEER, "--call-graph", "dwarf,32768"), *work)
                + cost("perf", "script", "--no-inline").cpu_seconds)

    for name, stretch, times in (("python", 1, 3), ("postgres", 1, 3), ("redis", 1, 3),
                                 ("node", 1, 1), ("build", 1, 1), ("python", 5, 1),
                                 ("postgres", 6, 1)):
        sides = in_turn(lambda: ours(name, stretch), lambda: peers(name, stretch), times=times)
        sample_count = Database().value("SELECT count(*) FROM samples")
        compare(f"CPU from recording to named stacks, {name}, {sample_count:,} samples; "
                "`perf record` and `perf script`", *sides)


def full_rings(rates=(999, 5000)):
    def record(hertz):
        with own_cgroup() as parent:
            run(*fresh(*OURS), "-G", parent.path, "-F", hertz, "--", WORKLOADS / "tenants",
                parent.dir / "a", 200, 2)
        recorded()
        return percent_whole(endings(Database())), Database().value(
            "SELECT count(*) FROM diagnostics WHERE detail LIKE '%a ring was full%'")

    for hertz in rates:
        shares, were_full = zip(*(record(hertz) for _ in range(10)))
        row(f"of ten runs with 200 busy tenants at {hertz:,} Hz, those with a full ring",
            str(sum(were_full)))
        row("whole stacks in them", spread(shares, "%"))


def own_processes(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid] + [each for child in children
                    if Path(f"/proc/{child}/comm").read_text().startswith("cgrec")
                    for each in own_processes(child)]


def resident_mb(pid):
    """Pages that several processes share are divided among them."""
    total_kb, is_ring = 0, False
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        if not line.split()[0].endswith(":"):
            is_ring = line.endswith(("[perf_event]", "bpf-map"))
        elif line.startswith("Pss:") and not is_ring:
            total_kb += int(line.split()[1])
    return total_kb * 1024 / 1e6


def memory():
    """The build runs gcc, and clang for the BPF programs."""
    readings = []
    words = command_line(fresh(*OURS, "--", "sh", "-c", build("gcc", "-O1", "cgrec")))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            try:
                readings.append(sum(map(resident_mb, own_processes(recorder.pid))))
            except (FileNotFoundError, ProcessLookupError):
                continue
            time.sleep(0.02)
    assert recorder.returncode == 0
    row("memory of cgrec and its children without rings, over a parallel build: peak and median",
        f"{figure(max(readings))} MB, {figure(median(readings))} MB")
    row("file bytes a sample in it", figure(os.path.getsize("perf.data") / recorded()[0]))
    row("whole stacks in it", f"{percent_whole(endings(Database())):.1f}%")
