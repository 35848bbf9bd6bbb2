"""Targets that are hard to find, and a recorder in a time namespace."""
import re
import subprocess
import time

import pytest

from support.programs import CGREC, WORKLOADS, cgrec, load, run
from support.recording import ACT, background, samples_by_cgroup
from support.scenarios import MS, SECOND, counted, slept

pytestmark = [pytest.mark.privileged, pytest.mark.slow]


@pytest.mark.parametrize("folder, typed", [
    ("{}.service", "{}.service"), ("{}.service", "{}"), ("{}@1.2.service", "{}@1.2"),
    ("{}.scope", "{}.scope"), ("_cpu.{}.slice", "cpu.{}.slice")])
def test_a_unit_is_found_by_its_name(cgroup, folder, typed):
    name = cgroup.dir.name + "-web"
    units = [(cgroup / f"{parent}/{folder.format(name)}").create() for parent in ("a", "b/c")]
    other = (cgroup / f"x{folder.format(name)}").create()
    # The kernel may take one more sample of a task that has just left a target, so none leaves.
    steps = [word for each in (other, *units) for word in ("enter", each.dir, "spin", 30)]
    result = cgrec("-G", typed.format(name), "--no-counters", "--", ACT, *steps)

    assert set(samples_by_cgroup(load())) == {unit.path for unit in units}
    assert all(f"recording {unit.path}\n" in result.stderr for unit in units)


def test_a_name_that_is_no_units_selects_nothing(cgroup):
    name = (cgroup / f"{cgroup.dir.name}-plain").create().dir.name
    assert "no running unit has that name" in cgrec("-G", name, "--", "true", status=1).stderr


@pytest.mark.parametrize("offset", [-5, 10**6])
def test_a_time_namespace_changes_no_time(cgroup, offset):
    before = time.time_ns(), time.monotonic_ns()
    run("unshare", "--time", "--fork", f"--monotonic={offset}", CGREC, "-G", cgroup.path,
        "--off-cpu", "--", ACT, "enter", cgroup.dir, "count", 100, "nap", 100)
    after = time.time_ns(), time.monotonic_ns()
    db = load()
    (unix_ns, clock_ns, duration_ns), = db.rows(
        "SELECT start_unix_ns, start_clock_ns, duration_ns FROM recordings")
    (first_ns, last_ns, samples), = db.rows(
        "SELECT min(time_ns), max(time_ns), count(*) FROM samples WHERE event != 'offcpu-time'")

    assert before[0] < unix_ns < after[0] and before[1] < clock_ns < after[1]
    assert samples > 20 and 0 < first_ns < last_ns < duration_ns < after[1] - before[1]
    assert counted(db)[cgroup.path] > 20 * MS
    assert 99 * MS < slept(db)[cgroup.path] < duration_ns < 60 * SECOND


def test_waiting_in_a_time_namespace_takes_no_cpu():
    """A timer that was set by the host's clock would always be due."""
    threads = run("unshare", "--time", "--fork", "--monotonic=1000000", CGREC, "--no-counters",
                  "--", "sh", "-c", "sleep 1; cat /proc/$PPID/task/*/status").stdout
    (switches,) = re.findall(r"cgrec-spill.*?\nvoluntary_ctxt_switches:\s*(\d+)", threads, re.S)
    assert 2 < int(switches) < 200


def test_the_hosts_name_can_be_given():
    cgrec("--hostname", "node-7", "--", "true")
    assert load().value("SELECT hostname FROM recordings") == "node-7"


def test_each_thread_that_is_born_while_events_are_opened_is_seen_once():
    with background(WORKLOADS / "spawner", "perf.data", stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        cgrec("-p", process.pid, "-e", "faults:u,minor-faults:u", "-c", 1, "-m", "16M",
              "--call-graph", "none", "--no-counters")
        threads = int(process.stdout.readline())
    db = load()
    faults = db.column("""SELECT count(*) FROM samples WHERE symbol = 'touch_pages'
                          GROUP BY tid, event""")

    assert threads > 300
    assert (len(faults), set(faults)) == (2 * threads, {5})
