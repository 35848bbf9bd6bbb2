"""cganalyze diff, across deploys that change every id."""
import hashlib
import uuid

import pytest
from pytest import approx

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.programs import TESTDATA, cganalyze, load
from support.reports import rows


def deploy(name, containers, seconds=1, named=True, idle=0, **host):
    """`containers` gives, for each pod and process, its samples by function."""
    r = Recording(duration=seconds * SECOND, boot_id=name, **host)
    for id, ((pod, process), functions) in enumerate(containers.items(), start=10 * len(name)):
        digest = hashlib.sha256(f"{name} {pod}".encode()).hexdigest()
        uid = uuid.UUID(digest[32:])
        r.cgroup(id, f"/kubepods/burstable/pod{uid}/{digest}")
        if named:
            r.workload(container_id=digest, pod_uid=str(uid), container="app", pod=pod,
                       namespace="shop")
        r.comm(id, process)
        for function, count in functions.items():
            r.sample(pid=id, cgroup=id, stack=[function], repeat=count, at=MS)
    r.sample(pid=0, stack=[KERNEL_TEXT], repeat=idle, at=MS)
    return r.write(f"{name}.data")


def before_and_after(named=True):
    """Over twice the time, api's encode triples, db wavers, cron is gone and idle time shrinks."""
    load(deploy("old", {("api-7d9c8b6f5-x2x4z", "api"): {"encode": 50, "route": 50},
                        ("api-7d9c8b6f5-q7wzn", "api"): {"encode": 50, "route": 50},
                        ("db-0", "postgres"): {"scan": 400},
                        ("cron-28491840-bk9fl", "sh"): {"main": 60}}, named=named, idle=900),
         db="a.db")
    load(deploy("newer", {("db-0", "postgres"): {"scan": 830},
                          ("api-5f6b4c77d-m8p2t", "api"): {"encode": 600, "route": 200}},
                seconds=2, named=named, idle=600), db="b.db")


def test_a_window_that_is_too_short_for_a_sample_does_not_show_that_a_workload_is_gone():
    r = Recording(duration=5005 * MS)
    for id, (path, step) in enumerate({"/calm": 50 * MS, "/busy": 2 * MS}.items(), start=7):
        r.cgroup(id, path)
        for at in range(10 * MS, 5005 * MS, step):
            r.sample(cgroup=id, at=at)
    load(r.write())
    assert dict(rows("diff", "perf.db", "--before", "..5", "--after", "5..",
                     columns="workload verdict")) == {"/calm": "noise", "/busy": "noise"}


def test_a_regression_comes_first_across_pod_names():
    before_and_after()
    assert rows("diff", "a.db", "b.db", columns="workload change_per_second verdict") == [
        ("shop/api/app", approx(200 * MS), "more"), ("shop/cron/app", approx(-60 * MS), "gone"),
        ("[idle]", approx(-600 * MS), "less"), ("shop/db-0/app", approx(15 * MS), "noise")]
    assert rows("diff", "a.db", "b.db", "--by", "symbol", "--limit", 1,
                columns="workload symbol change_percent") == [
        ("shop/api/app", "encode", approx(200))]
    assert cganalyze("diff", "a.db", "b.db").stdout.splitlines()[2].split()[:3] == [
        "+200", "ms/s", "+100.0%"]


def test_containers_without_names_are_matched_by_their_process():
    before_and_after(named=False)
    assert rows("diff", "a.db", "b.db", columns="workload verdict") == [
        ("pod:*/* (api)", "more"), ("pod:*/* (sh)", "gone"), ("[idle]", "less"),
        ("pod:*/* (postgres)", "noise")]


@pytest.mark.parametrize("old, new, same", [
    ("api-7d9c", "api-5f6b", True), ("agent-x2x4z", "agent-bk9fl", True),
    ("web-https-x2x4z", "web-x2x4z", False), ("db-0", "db-1", False),
    ("cache-redis", "cache-mongo", False)])
def test_which_pod_names_are_one_workload(old, new, same):
    load(deploy("old", {(old, "p"): {"f": 1}}), deploy("newer", {(new, "p"): {"f": 1}}))
    assert len(rows("diff", "perf.db:1", "perf.db:2")) == (1 if same else 2)


def test_a_recording_does_not_differ_from_itself():
    load(TESTDATA / "node.data")
    changes = rows("diff", "perf.db", "perf.db:1")
    assert "docker:f64551fcd6f0" in [row["workload"] for row in changes]
    assert {(row["change_per_second"], row["verdict"]) for row in changes} == {(0, "noise")}


def test_refusals():
    load(TESTDATA / "node.data")
    r = Recording()
    r.sample(r.event("cycles"))
    load(r.write(), db="cycles.db")
    assert "no sampled event in common" in cganalyze("diff", "perf.db", "cycles.db",
                                                     status=1).stderr
    assert "no recording 5" in cganalyze("diff", "perf.db", "perf.db:5", status=1).stderr
    assert "gone.db" in cganalyze("diff", "perf.db", "gone.db", status=1).stderr
    cganalyze("diff", "perf.db", status=2)


def stalled():
    """Ten seconds of waiting for clients, and ten in which both backends wait for a lock."""
    r = Recording(duration=20 * SECOND)
    clock, asleep = r.event("cpu-clock"), r.event("offcpu-time")
    r.cgroup(5, "/db")
    r.mmap(100, 0x400000, 0x1000, "/lib/libc.so.6", build_id="ab" * 20)
    waiting = [0x400100, "WaitEventSetWait"]
    for second in range(10):
        r.sample(clock, at=second * SECOND, cgroup=5, stack=["scan", "query", "main"], repeat=200)
        r.sample(asleep, at=(second + 1) * SECOND, period=900 * MS, cgroup=5, repeat=2,
                 stack=[*waiting, "read_command", "main"])
        r.counts("page-faults", {5: 1000}, second * SECOND, (second + 1) * SECOND)
    r.counts("page-faults", {5: 10100}, 10 * SECOND, 20 * SECOND)
    r.sample(asleep, at=20 * SECOND, period=10 * SECOND, cgroup=5, repeat=2,
             stack=[*waiting, "ProcSleep", "LockRelation", "query", "main"])
    load(r.write())


def test_a_stall_between_two_windows_comes_first_by_its_own_frame():
    stalled()
    windows = ["--before", "0..10", "--after", "12..18s"]
    assert rows("diff", "perf.db", *windows, "--by", "stack",
                columns="event symbol change_per_second verdict") == [
        ("offcpu-time", "ProcSleep", 2 * SECOND, "new"),
        ("offcpu-time", "read_command", -1800 * MS, "gone"),
        ("cpu-clock", "scan", approx(-200 * MS), "gone")]
    assert "ProcSleep < LockRelation < query" in cganalyze("diff", *windows, "--by", "stack").stdout
    assert rows("diff", *windows, "--by", "symbol", "--event", "offcpu-time",
                columns="symbol change_per_second verdict") == [
        ("WaitEventSetWait", 200 * MS, "more")]


def test_counts_are_exact_so_a_small_change_is_no_noise():
    stalled()
    assert rows("diff", "--before", "..10", "--after", "-10s..", "--event", "page-faults",
                columns="unit before_per_second after_per_second verdict") == [
        ("count", 1000, 1010, "more")]


@pytest.mark.parametrize("words, status, message", [
    (["--before", "0..1"], 2, "--before and --after"),
    (["--before", "1", "--after", "2..3"], 2, "FROM..TO"),
    (["--before", "2..1", "--after", "2..3"], 2, "earlier than"),
    (["--before", "0..1", "--after", "2..3", "--from", 1], 2, "either"),
    (["--before", "0..1", "--after", "1h..2h"], 1, "1h..2h: nothing was recorded")])
def test_refused_windows(words, status, message):
    stalled()
    assert message in cganalyze("diff", "perf.db", *words, status=status).stderr


def test_a_host_that_was_recorded_briefly_is_judged_by_its_own_time():
    load(deploy("long", {("db-0", "db"): {"scan": 10}}, seconds=3000), db="before.db")
    brief = deploy("brief", {("api-0", "api"): {"parse": 500}}, hostname="other")
    load("--append", brief, db="before.db")
    load(deploy("later", {("api-0", "api"): {"parse": 50}}), db="after.db")
    assert rows("diff", "before.db", "after.db", columns="workload verdict")[0] == (
        "shop/api-0/app", "less")
