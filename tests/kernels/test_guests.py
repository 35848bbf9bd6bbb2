"""The scenarios on other kernels and cgroup layouts: one boot for each pair."""
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.test_scenarios import TestCounts, TestMainJob, TestOffCpu, TestWaits  # noqa: F401
from kernels.guest import run_checks, scenarios
from support.scenarios import MS, assert_near, counted, slept

SCENARIOS = ["main_job", "short_lives", "moves", "no_switch", "both_ways", "sleeps", "neighbours",
             "quota", "container", "offline_cpu", "killed", "namespace", "exits"]
SERIES = ["6.1", "6.12"]


@pytest.fixture(scope="module")
def boot(request, tmp_path_factory):
    """Runs all scenarios in a guest, once however many tests ask for it."""
    boots = {}

    def start(series, layout):
        if (series, layout) not in boots:
            names = {"v2": SCENARIOS, "v1": ["rename", *SCENARIOS], "bare": ["no_switch"]}[layout]
            boots[series, layout] = pool.submit(
                run_checks, series, scenarios(*names),
                tmp_path_factory.mktemp(f"{series}-{layout}-"), layout=layout)
        return boots[series, layout]

    # A guest uses one CPU of the host. Those that the selected tests will need start at once.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for item in request.session.items:
            if item.module is request.module and "scenario" in item.fixturenames:
                start(*item.callspec.params["scenario"])
        yield lambda series, layout: start(series, layout).result()
        pool.shutdown(cancel_futures=True)


@pytest.fixture(scope="module", params=itertools.product(SERIES, ("v2", "v1")), ids="-".join)
def scenario(boot, request):
    return boot(*request.param)


@pytest.mark.parametrize("series", SERIES)
def test_a_rename_reaches_the_descendants(boot, series):
    rename = boot(series, "v1")("rename")
    db = rename.load()
    assert db.rows("SELECT path, recorded_path FROM cgroups WHERE path GLOB '*/child'") == [
        (rename.path("after/child"), rename.path("before/child"))]
    # Half of the time was before the rename.
    assert_near("child", counted(db)[rename.path("after/child")], int(rename.text("billed")), 0.2)


@pytest.mark.parametrize("series", SERIES)
def test_ids_that_say_nothing_are_explained(boot, series):
    hog = boot(series, "bare")("no_switch")
    db = hog.load()
    assert db.column("SELECT DISTINCT cgroup FROM samples") == ["/"]
    assert "cgroup_ids_mute" in db.diagnostics() and "+cpu" in hog.text("log")
    assert counted(db)[hog.path("hog")] > 500 * MS


def test_a_killed_recorder_leaves_counts_and_formats(scenario):
    killed = scenario("killed")
    db, path = killed.load(), killed.path("worker")
    assert not db.value("SELECT complete FROM recordings")
    assert_near(path, counted(db)[path], killed.numbers("usage")[path], killed.tolerance)
    assert counted(db, "sched:sched_process_exit")[path] == 1
    assert db.column("SELECT value FROM trace_fields WHERE name = 'path'") == [path]


def test_a_recorder_in_a_container_writes_the_hosts_paths(scenario):
    host = scenario("namespace")
    db = host.load()
    assert {host.path("recorder"), host.path("outside"), host.path("born")} <= set(counted(db))
    assert db.column("SELECT path FROM cgroups WHERE removed_ns") == [host.path("born")]


def test_a_program_of_a_dead_container_is_named(scenario, home):
    container = scenario("container")
    query = """SELECT count(symbol), count(*), sum(symbol = 'count') FROM samples
               WHERE comm = 'server' AND event != 'offcpu-time' AND ip > 0
                   AND cgroup GLOB '/container/docker-*.scope'"""
    db = container.load()
    ((named, total, counting),) = db.rows(query)
    print(f"{named} of {total} user samples are named")
    assert total > 100 and named >= 0.99 * total and counting > total / 2
    (path,) = db.column("SELECT path FROM cgroups WHERE container_id GLOB '0123456789abcdef*'")
    assert counted(db)[path] > 100 * MS and slept(db, "nap")[path] > 290 * MS

    container.env["HOME"] = str(home)
    assert not container.load().rows(query)[0][2], "the names came from the kept file alone"


@pytest.mark.parametrize("name", ["during", "without"])
def test_an_offline_cpu_is_passed_over(scenario, name):
    offline = scenario("offline_cpu")
    db, path = offline.load(name), offline.path(name)
    assert db.value("SELECT complete FROM recordings")
    assert_near(path, counted(db)[path], offline.numbers("usage")[path], offline.tolerance)
