"""Past a limit a load is refused at once. Below it, no shape of file costs more than its size.

A cost that grew with the square of MANY would run into frugal_load's limits. To see the growth
itself, compare `--durations` at two values of MANY.
"""
import os
from pathlib import Path

import pytest
import zstandard

from support.builder import (DEFERRED, KERNEL, KERNEL_TEXT, USER, Feature, Field, PerfData, Read,
                             Recording, Tracepoint, Type)
from support.programs import Database
from support.strain import frugal_load

MANY = int(os.environ.get("MANY", 20_000))
MAX_EVENTS, MAX_PATH, MAX_DATA_FILES = 65536, 4096, 4096
NARROW = Field.IDENTIFIER | Field.IP | Field.TID | Field.CGROUP


def events(p, many):
    for n in range(many // 2):
        event = p.event(f"event{n}", fields=NARROW, flags=())
        p.sample(event, repeat=2)


def ids(p, many):
    p.event("dummy", fields=NARROW)
    event = p.event(fields=NARROW | Field.READ, read_format=Read.ID,
                    ids=[n << 32 for n in range(1, many + 1)])
    for id in event.ids:
        p.sample(event, id=id)


def maps(p, many):
    for n in range(1, many + 1):
        p.mmap(100, n << 12, 1 << 12, f"/missing/{n}")
        p.sample(stack=[n << 12])


def maps_within_maps(p, many):
    for n in range(many):
        p.mmap(100, n << 12, 2 * (many - n) << 12, "/missing")
        p.sample(stack=[n << 12])


def forks_that_each_map(p, many):
    for n in range(1, many + 1):
        p.fork(n + 1, n)
        p.mmap(n + 1, n << 12, 1 << 12, "/missing")
        p.sample(pid=n + 1)


def threads(p, many):
    for n in range(1, many + 1):
        p.fork(100, 100, tid=100 + n)
        p.comm(100, f"worker{n}", tid=100 + n)
        p.sample(tid=100 + n)


def kernel_symbols(p, many):
    for n in range(many):
        p.ksymbol(KERNEL_TEXT + 64 * n, 64, f"bpf_prog_{n}")
        p.sample(stack=[KERNEL_TEXT + 64 * n])


def build_ids_of_one_path(p, many):
    for n in range(many):
        p.mmap(100, 0x1000, 0x1000, "/missing", build_id=f"{n:040x}")
        p.sample()


def jit_maps(p, many):
    for n in range(many):
        p.sample(stack=[f"function{n}"])


def cgroups(p, many):
    for n in range(2, many + 2):
        p.cgroup(n, f"/system.slice/docker-{n:064x}.scope" if n % 2 else "/again")
        p.sample(cgroup=n)


def deep_paths(p, many):
    for n in range(2, many // 10 + 2):
        p.cgroup(n, f"/{n // 2000}" + "/a" * (n % 2000))
        p.sample(cgroup=n, repeat=10)


def renames(p, many):
    for n in range(2, many + 2):
        p.cgroup(n, f"/top/{n}" if n > 2 else "/top")
        p.rename(2, f"/top{n}")
        p.sample(cgroup=n)


def tracepoints(p, many):
    for n in range(many // 4):
        p.sample(p.event(Tracepoint(f"test:probe{n}", n + 1, "int x")), raw={}, repeat=4)


def chains_that_never_come(p, many):
    for n in range(many):
        p.sample(tid=n % 2 * n + 1, callchain=[KERNEL, KERNEL_TEXT, DEFERRED, n])


def time_running_backwards(p, many):
    for n in range(many):
        p.sample(at=many - n)


SHAPES = [events, ids, maps, maps_within_maps, forks_that_each_map, threads, kernel_symbols,
          build_ids_of_one_path, jit_maps, cgroups, deep_paths, renames, tracepoints,
          chains_that_never_come, time_running_backwards]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_many(shape):
    r = Recording()
    shape(r, MANY)
    frugal_load(r.write(), "--strict", status=0, cpu_seconds=20)

    assert Database().value("SELECT count(*) FROM samples") == MANY


def test_the_deepest_stack_that_fits_a_record():
    p = PerfData()
    p.event(fields=Field.CALLCHAIN)
    p.sample(callchain=[USER, *range(1, 8189)])
    frugal_load(p.write(), status=0)

    assert Database().value("SELECT count(*) FROM stack_frames") == 8188


@pytest.mark.parametrize("count, status", [(MAX_EVENTS, 0), (MAX_EVENTS + 1, 1)])
def test_the_limit_on_events(count, status):
    p = PerfData()
    p.features[Feature.EVENT_DESC] = None
    attr = p.encoder.record(Type.ATTR, p.event().attr(p.encoder, 64))
    p.records = [(Type.ATTR, attr)] * (count - 1)
    result = frugal_load(p.write(form="pipe"), status=status)

    assert (f"limit of {MAX_EVENTS} events" in result.stderr) == bool(status)


def test_the_limit_on_paths():
    p = PerfData()
    for length in MAX_PATH, MAX_PATH + 1:
        p.cgroup(length, "/".ljust(length, "a"))
        p.sample(cgroup=length)

    assert f"limit of {MAX_PATH} bytes" in frugal_load(p.write(), status=0).stderr
    assert Database().column("SELECT length(cgroup) FROM samples") == [MAX_PATH, None]


def test_the_limit_on_files_in_a_directory():
    path = PerfData().write(form="directory")
    for n in range(MAX_DATA_FILES + 1):
        (path / f"data.{n}").touch()

    assert f"limit of {MAX_DATA_FILES} data files" in frugal_load(path, status=1).stderr


def bomb(p, record, megabytes):
    """Compressed records that expand to so much of one record."""
    compressor = zstandard.ZstdCompressor(level=3).compressobj()
    block = record * (2**20 // len(record))
    data = b"".join(compressor.compress(block) for _ in range(megabytes)) + compressor.flush()
    return b"".join(p.encoder.record(Type.COMPRESSED, data[at:at + 1024])
                    for at in range(0, len(data), 1024))


@pytest.mark.parametrize("record", [b"\x5a\0\0\0\0\0\x08\0", b"\xf8" * 0xF8F8],
                         ids=["records", "bytes"])
def test_the_limit_on_expansion(record):
    p = PerfData()
    Path("perf.data").write_bytes(p.contents("pipe") + bomb(p, record, 256))

    assert "expands past the limit" in frugal_load("perf.data", status=1).stderr
    assert not Path("perf.db").exists()


def test_the_files_of_a_directory_share_the_allowance_for_expansion():
    p = PerfData()
    path = p.write(form="directory")
    data = bomb(p, b"\xf8" * 0xF8F8, 32)
    for n in range(16):
        (path / f"data.{n}").write_bytes(data)

    assert "expands past the limit" in frugal_load(path, status=1).stderr
