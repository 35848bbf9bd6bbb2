"""The reasons of sleeps under other kernels' names, and the causes that need controllers."""
import pytest

from e2e.test_why_scenarios import TestReasons  # noqa: F401
from kernels.guest import run_checks, scenarios
from support.reports import report
from support.scenarios import first_row

SCENARIOS = scenarios(*(f"why_{name}" for name in (
    "reasons", "endings", "fsync", "reclaim", "oom", "freezer")))


@pytest.fixture(scope="module", params=[("6.1", "v1"), ("6.12", "v2")], ids="-".join)
def outcome(request, tmp_path_factory):
    series, layout = request.param
    outcome_of = run_checks(series, SCENARIOS, tmp_path_factory.mktemp("why"), layout=layout,
                            packages=["sqlite3"], disk_mb_per_second=8)
    return lambda name: outcome_of(f"why_{name}")


def test_fsync_beside_a_writer(outcome):
    incident = outcome("fsync")
    assert first_row(incident, "reason detail culprit") == (
        "disk", "fsync", f"{incident.path('backup')} (inferred)")
    written = dict(report("resources", columns="cgroup written_bytes"))
    assert written[incident.path("idler")] == 4096
    assert written[incident.path("backup")] % (8 << 20) == 0
    assert written[incident.parent] > written[incident.path("backup")] > 0


def test_reclaim_at_a_memory_limit(outcome):
    incident = outcome("reclaim")
    reason, culprit = first_row(incident, "reason culprit", "pod/victim")
    assert reason == "memory"
    assert culprit.startswith(f"memory limit 4 MiB of {incident.path('pod')}")
    (pod,) = (row for row in report("resources") if row["cgroup"] == incident.path("pod"))
    assert pod["limit_bytes"] == 4 << 20 and pod["limit_hits"] > 0 and pod["refaults"] > 1000


def test_a_paused_container(outcome):
    assert first_row(outcome("freezer"), "reason detail") == ("frozen", "freezer")


def test_an_oom_killed_container_is_named_with_the_function_that_faulted(outcome):
    incident = outcome("oom")
    db, victim = incident.load(), incident.path("pod/victim")
    assert db.rows("SELECT cgroup, pid, comm, limit_cgroup, limit_bytes FROM oom_kills") == [
        (victim, int(incident.text("pid")), "act", incident.path("pod"), 8 << 20)]
    assert first_row(incident, "detail symbol culprit_cgroup", "pod/victim") == (
        "OOM kill of act", "fault", incident.path("pod"))
    (row,) = report("lifetimes", "--cgroup", victim)
    assert (row["ending"], row["symbol"]) == ("OOM kill", "fault")
    assert row["removed_ns"] and 6 << 20 < row["memory_bytes"] <= 8 << 20


def test_each_process_of_a_group_kill_is_named_once(tmp_path):
    incident = run_checks("6.1", scenarios("why_oom_group"), tmp_path)("why_oom_group")
    victim, pids = incident.path("victim"), sorted(map(int, incident.text("pids").split()))
    assert incident.load().rows(
        "SELECT pid, cgroup, limit_cgroup, limit_bytes FROM oom_kills ORDER BY pid") == [
        (pid, victim, victim, 8 << 20) for pid in pids]
