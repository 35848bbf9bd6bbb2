"""`report why` on the real kernel, with one planted cause at a time.

tests/kernels runs TestReasons on recordings from guests too, and the causes that need one.
"""
import pytest

from e2e.test_scenarios import scenario  # noqa: F401
from support.reports import report
from support.scenarios import assert_near, first_row

pytestmark = [pytest.mark.privileged, pytest.mark.slow]

# By the function of tests/workloads/sleepers.c: the reason, and whether the wait is idle.
REASONS = {
    "in_mutex": ("lock", 0), "in_rwlock": ("lock", 0), "in_flock": ("lock", 0),
    "in_record_lock": ("lock", 0), "in_condition": ("poll", 1), "in_semaphore": ("poll", 1),
    "in_epoll": ("poll", 1), "in_poll": ("poll", 1), "in_select": ("poll", 1),
    "in_eventfd": ("poll", 1), "in_sigwait": ("poll", 1), "in_pipe_read": ("pipe", None),
    "in_pipe_write": ("pipe", 0), "in_local_read": ("network", None),
    "in_local_write": ("network", 0), "in_tcp_read": ("network", None), "in_accept": ("network", 1),
    "in_sleep": ("timer", 1), "in_timerfd": ("timer", 1), "in_join": ("child", 1),
    "in_waitpid": ("child", 1), "in_stop": ("frozen", 0), "in_bare_futex": ("other", None),
    "in_kernel_lock": ("lock", 0),
}


@pytest.fixture
def outcome(scenario):  # noqa: F811
    return lambda name: scenario(f"why_{name}")


class TestReasons:
    def test_each_kind_of_wait_has_its_reason(self, outcome):
        rows = outcome("reasons").load().rows("""
            SELECT y.name, s.reason, k.idle, max(s.sleep_ns)
            FROM sleeps AS s JOIN _stack_wait AS k USING (stack_id)
            JOIN _symbol AS y USING (symbol_id)
            WHERE y.name GLOB 'in_*' GROUP BY y.name""")
        assert {name: (reason, idle) for name, reason, idle, _ in rows} == REASONS

    def test_main_processes_end_in_their_own_ways(self, outcome):
        endings = outcome("endings")
        endings.load()
        assert dict(report("lifetimes", "--cgroup", endings.parent, columns="cgroup ending")) == {
            endings.path(name): ending for name, ending in {
                "succeeds": "exit 0", "fails": "exit 3", "killed": "signal 15",
                "visited": "exit 0"}.items()}


def test_a_neighbour(outcome):
    incident = outcome("neighbour")
    assert first_row(incident, "reason culprit") == ("neighbour", incident.path("hog"))


def test_a_quota(outcome):
    incident = outcome("quota")
    assert first_row(incident, "reason culprit") == (
        "quota", f"quota 0.2 CPUs of {incident.path('victim')}")


def test_a_mutex_beside_an_idle_pool(outcome):
    incident = outcome("mutex")
    assert first_row(incident, "reason symbol culprit_symbol") == (
        "lock", "post_entry", "audit_ledger")
    rows = report("why", "--cgroup", incident.path("victim"), columns="time_ns idle")
    assert max(rows)[1] == 1
    assert_near("thread time", sum(time_ns for time_ns, _ in rows), int(incident.text("lived")),
                0.02)


def test_a_file_lock_of_another_cgroup(outcome):
    incident = outcome("file_lock")
    assert first_row(incident, "reason culprit_cgroup") == ("lock", incident.path("holder"))


def test_python_tells_a_lock_from_the_gil_and_from_idle_pools(outcome):
    incident = outcome("python")
    assert first_row(incident, "detail symbol culprit_symbol") == (
        "Python lock", "post_entry", "audit_ledger")
    assert first_row(incident, "detail symbol", "gil") == ("Python GIL", "checksum")
    assert first_row(incident, "symbol", "calm") == ("checksum",)
    assert first_row(incident, "state", "calm") != ("blocked",)
