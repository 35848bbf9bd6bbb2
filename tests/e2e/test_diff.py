"""cganalyze diff, across deploys that change every id."""
import hashlib
import uuid

import pytest
from pytest import approx

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.programs import TESTDATA, cganalyze, load
from support.reports import rows


def deploy(name, containers, seconds=1, named=True, idle=0):
    """`containers` gives, for each pod and process, its samples by function."""
    r = Recording(duration=seconds * SECOND, boot_id=name)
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
