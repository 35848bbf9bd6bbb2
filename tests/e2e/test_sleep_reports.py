"""Wakers and tails in `report wakers`, `offcpu` and `waits`, on recordings of known rows."""
import math
import random

import pytest

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.builder.recording import Note, Waker
from support.programs import cganalyze, load
from support.reports import report

API, STORE = 2, 3
GOES_ON, CONTINUED = 1, 2
COMMITTER = Waker(STORE, "committer", pid=200, stack=["unlock", "main"])


def host(**options):
    r = Recording(**options)
    r.event("offcpu-time")
    for id, path in (1, "/"), (API, "/api"), (STORE, "/store"):
        r.cgroup(id, path, synthesized=True)
    r.comm(100, "api")
    r.comm(200, "store")
    return r


@pytest.mark.parametrize("big_endian", [False, True])
def test_wakers_and_tails_of_sums(big_endian):
    r = host(big_endian=big_endian)
    query = {"cgroup": API, "stack": ["query", "main"]}
    r.sleep(0, SECOND, period=600 * MS, count=6, longest=300 * MS, waker=COMMITTER, **query)
    r.sleep(SECOND, 2 * SECOND, period=100 * MS, count=100, longest=MS,
            waker=COMMITTER._replace(comm="helper"), **query)
    for at, comm in (3, "kworker/0:1"), (4, "jbd2/sda1-8"):
        r.sleep(at * SECOND, at * SECOND + 10 * at * MS,
                waker=Waker(1, comm, pid=at, stack=[KERNEL_TEXT + 0x10]), **query)
    r.sleep(5 * SECOND, 5230 * MS, cgroup=API, stack=["pause", "main"])
    load(r.write())

    columns = "label symbol sleep_ns percent count max_ns waker_label waker_comm waker_symbol"
    assert report("wakers", columns=columns) == [
        ("/api", "query", 700 * MS, 70, 106, 300 * MS, "/store", "committer", "unlock"),
        ("/api", "query", 40 * MS, 4, 1, 40 * MS, "/", "jbd2/sda1-8", None),
        ("/api", "query", 30 * MS, 3, 1, 30 * MS, "/", "kworker/0:1", None)]
    assert report("offcpu", columns="symbol offcpu_ns count max_ns") == [
        ("query", 770 * MS, 108, 300 * MS), ("pause", 230 * MS, 1, 230 * MS)]
    assert report("wakers", "--cgroup", "/api", "--to", 0.5,
                  columns="sleep_ns count waker_label") == [(300 * MS, 3, "/store")]
    assert report("wakers", "--cgroup", "/store") == []


def test_the_pieces_of_a_stall_get_the_waker_that_ended_it():
    """It crosses the end of a segment. The sleep before it had another waker."""
    r = host()
    stall = {"cgroup": API, "stack": ["query", "main"]}
    r.wait(API, "wakeup", MS)
    r.sleep(0, SECOND, flags=GOES_ON, **stall)
    r.sleep(SECOND, 2 * SECOND, flags=CONTINUED, longest=2 * SECOND, **stall)
    for start in range(10, 100, 10):
        r.sleep(start * SECOND, (start + 10) * SECOND, longest=start * SECOND,
                flags=GOES_ON * (start < 90) | CONTINUED * (start > 10),
                waker=COMMITTER if start == 90 else None, **stall)
        r.finish_round()
    db = load(r.write())

    assert db.value("SELECT count(*) FROM _segment") == 2
    assert db.column("SELECT waker_comm FROM sleeps ORDER BY time_ns") == [None] * 2 + [
        "committer"] * 9
    assert report("wakers", columns="sleep_ns count max_ns") == [(90 * SECOND, 1, 90 * SECOND)]
    assert report("wakers", "--from", 33, "--to", 35, columns="sleep_ns waker_symbol") == [
        (2 * SECOND, "unlock")]


def test_sleeps_without_a_note_have_no_tails():
    r = host()
    r.sample(at=SECOND, period=MS, cgroup=API, stack=["query"])
    load(r.write())
    assert report("offcpu", columns="offcpu_ns count max_ns") == [(MS, None, None)]
    assert "LONGEST" not in cganalyze("report", "offcpu").stdout


def test_a_wakers_chain_that_leaves_its_note_is_refused():
    r = host()
    r.rows(Note.SLEEPS, [(100, 1, 1, 0, 1, 1, 0, STORE, 200, 200, 0, 0, 2**61)], 0, SECOND)
    r.sleep(0, SECOND, cgroup=API, waker=COMMITTER)
    db = load(r.write())
    assert db.diagnostics()["damaged_records"] == 1
    assert db.column("SELECT waker_cgroup FROM sleeps") == ["/store"]


@pytest.mark.parametrize("count", [1, 2, 100, 5000])
def test_percentiles_are_near_those_of_the_single_waits(count):
    rng = random.Random(count)
    waits = [int(rng.lognormvariate(12, 2)) + 1024 for _ in range(count)]
    r = host()
    for second in range(4):
        interval = {"start": second * SECOND, "end": (second + 1) * SECOND}
        r.wait(API, "neighbour", sum(waits[second::4]), other=STORE, **interval)
        r.wait_lengths(API, waits[second::4], **interval)
        r.wait_lengths(STORE, [SECOND], **interval)
    load(r.write())

    ((number, p50, p99, longest),) = report("waits", columns="count p50_ns p99_ns max_ns")
    assert (number, longest) == (count, max(waits))
    for share, value in (0.5, p50), (0.99, p99):
        assert value == pytest.approx(sorted(waits)[math.ceil(share * count) - 1],
                                      rel=0.5 if count == 100 else 0.05)
    assert report("waits", "--to", 1, columns="count max_ns") == [
        (len(waits[::4]), max(waits[::4]))]


def test_those_who_held_the_cpu_for_the_root_are_named():
    r = host()
    for comm, ms in ("ksoftirqd/1", 20), ("kswapd0", 70), ("sshd", 6), ("cron", 4):
        r.wait(API, "neighbour", ms * MS, other=1, comm=comm)
    r.wait(API, "neighbour", 50 * MS, other=STORE)
    r.wait(API, "neighbour", 9 * MS)
    load(r.write())
    assert report("waits", columns="other_label wait_ns other_comms") == [
        ("/", 100 * MS, "kswapd0 70%, ksoftirqd/1 20%, sshd 6%"), ("/store", 50 * MS, None),
        ("[others]", 9 * MS, None)]
