"""`report why` on Debian's servers and runtimes. An idle pool never comes first."""
import re

import pytest

from e2e.test_scenarios import scenario  # noqa: F401
from e2e.test_why_scenarios import outcome  # noqa: F401
from support.programs import load
from support.programs import CGANALYZE, CGREC, ROOT, run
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


def test_the_demo_ends_in_its_three_causes(tmp_path):
    (tmp_path / "cgrec").symlink_to(CGREC)
    (tmp_path / "cganalyze").symlink_to(CGANALYZE)
    table = run(ROOT / "tests/demo.sh", tmp_path).stdout.split("$ cganalyze report why")[1]
    for row in (r"orders.service +blocked +file lock .* save_order\s+.*backup.service: flock",
                r"report.service +waiting +quota ",
                r"search.service +waiting +neighbour .*\s+.*backup.service"):
        assert re.search(row, table), table
