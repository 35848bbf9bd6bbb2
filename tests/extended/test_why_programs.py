"""`report why` on Debian's servers and runtimes. An idle pool never comes first."""
import os
import re
import signal
from pathlib import Path

import pytest

from e2e.test_scenarios import scenario  # noqa: F401
from e2e.test_why_scenarios import outcome  # noqa: F401
from support.programs import CGANALYZE, CGREC, ROOT, load, run
from support.recording import background, wait_for
from support.reports import report, rows
from support.scenarios import first_row

pytestmark = [pytest.mark.privileged, pytest.mark.slow]


def test_postgresql_with_and_without_a_table_lock(outcome):  # noqa: F811
    incident = outcome("postgres")
    assert first_row(incident, "reason culprit_symbol") == ("lock", "ProcLockWakeup")
    incident.load("calm")
    calm = report("why", "-d", "calm.db", "--cgroup", incident.path("victim"))
    assert calm[0]["state"] != "blocked"


def test_diff_puts_the_path_of_the_table_lock_first(outcome):  # noqa: F811
    incident = outcome("postgres")
    db = load("--live", "never", incident.folder / "calm.data", incident.folder / "perf.data",
              env=incident.env)
    border = db.value("SELECT max(start_unix_ns) - min(start_unix_ns) FROM recordings")
    for filters in [], ["--cgroup", incident.path("victim")]:
        first, *_ = rows("diff", "--before", f"..{border}ns", "--after", f"{border}ns..", "--by",
                         "stack", *filters)
        assert (first["workload"], first["verdict"]) == (incident.path("victim"), "new"), first
        assert "ProcSleep" in first["nearby_frames"] and "LockRelationOid" in first["stack"], first


def test_nginx_redis_a_client_and_go(outcome):  # noqa: F811
    incident = outcome("web")
    assert first_row(incident, "reason", "nginx") == ("quota",)
    assert first_row(incident, "reason culprit", "redis") == ("neighbour", incident.path("hog"))
    assert first_row(incident, "reason symbol culprit_cgroup", "client") == (
        "network", "ask", incident.path("redis"))
    assert first_row(incident, "state", "go") != ("blocked",)


def test_java_tells_locks_from_idle_pools(outcome):  # noqa: F811
    incident = outcome("java")
    for name, detail in ("monitor", "Java monitor"), ("lock", "Java lock"):
        assert first_row(incident, "detail symbol culprit_symbol", name) == (
            detail, "Ledger.postEntry", "Ledger.auditLedger")
    assert first_row(incident, "state", "calm") != ("blocked",)


@pytest.fixture
def demo(tmp_path):
    (tmp_path / "cgrec").symlink_to(CGREC)
    (tmp_path / "cganalyze").symlink_to(CGANALYZE)
    return ROOT / "tests/demo.sh", tmp_path


def test_an_interrupted_demo_leaves_no_cgroup_and_so_no_process(demo):
    def cgroups():
        top, services = Path("/sys/fs/cgroup"), f"cgrec-demo-{process.pid}/*.service"
        return [*top.glob(services), *top.glob(f"*/{services}")]

    with background(*demo, start_new_session=True) as process:
        wait_for(lambda: any((path / "cgroup.procs").read_text() for path in cgroups()
                             if path.name == "report.service"))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=30) == 1
    assert cgroups() == []


def test_the_demo_ends_in_its_three_causes(demo):
    table = run(*demo).stdout.split("$ cganalyze report why")[1]
    for row in (r"orders.service +blocked +file lock .* save_order\s+.*backup.service: flock",
                r"report.service +waiting +quota ",
                r"search.service +waiting +neighbour .*\s+.*backup.service"):
        assert re.search(row, table), table
