"""Ten times the input: the ratios are those of the larger input's cost to the smaller's."""
from bench.analyzer import time_load
from bench.measure import compare, in_turn, peak_mb, seconds
from support.builder import PerfData
from support.programs import CGANALYZE, cganalyze

TEXT = 0x400000


def many_samples(p, count):
    """Of the same thousand stacks."""
    p.cgroup(1, "/")
    for i in range(count):
        p.sample(stack=[TEXT + i % 1000, *range(TEXT, TEXT + 8)])
        yield


def many_cgroups(p, count):
    p.cgroup(1, "/")
    for i in range(count):
        path = f"/tenants-{i // 100}.slice"
        p.cgroup(2 + i, f"{path}/job-{i}.service" if i % 100 else path)
        p.sample(cgroup=2 + i, repeat=2)
        yield


def many_processes(p, count):
    p.cgroup(1, "/")
    for pid in range(100, 100 + count):
        p.fork(pid, 1)
        p.comm(pid, f"job-{pid % 50}", exec=True)
        for library in range(3):
            p.mmap(pid, (pid << 24) + (library << 20), 1 << 20, f"/lib/lib{library}.so")
        p.sample(pid=pid, stack=[(pid << 24) + pid % 1000], repeat=2)
        p.exit(pid)
        yield


def write(shape, count):
    p = PerfData()
    for step, _ in enumerate(shape(p, count)):
        if step % 1000 == 0:
            p.finish_round()
    return p.write(f"{shape.__name__}-{count}.data")


def all_shapes():
    for noun, shape, count in (("samples", many_samples, 200_000),
                               ("cgroups", many_cgroups, 10_000),
                               ("processes", many_processes, 10_000)):
        files = write(shape, count), write(shape, 10 * count)
        sizes = f"{count:,} and {10 * count:,} {noun}"
        compare(f"`load` of {sizes}",
                *in_turn(*(lambda file=file: time_load(file) for file in files)))
        if shape is many_samples:
            compare("its peak memory", *([peak_mb(CGANALYZE, "load", f)] for f in files), " MB")
        if shape is not many_cgroups:
            continue
        for file in files:
            cganalyze("load", "-d", f"{file}.db", file)
        for name in "top", "tree", "symbols":
            compare(f"`report {name}` on them", *in_turn(
                *(lambda f=f: seconds(CGANALYZE, "report", name, "-d", f"{f}.db") for f in files)))
