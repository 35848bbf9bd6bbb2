"""CPUs that come online during a recording."""
import pytest

from kernels.guest import run_checks, scenarios
from support.recording import perf_samples_by_cgroup
from support.scenarios import SECOND, assert_near, counted


@pytest.fixture(scope="module")
def returning(tmp_path_factory):
    return run_checks("6.1", scenarios("returning_cpu"),
                      tmp_path_factory.mktemp("guest"))("returning_cpu")


@pytest.mark.parametrize("name", ["back", "blink", "new", "command"])
def test_a_cpu_that_comes_online_is_sampled_and_counted(returning, name):
    db, path = returning.load(name), returning.path(name)
    used_ns = returning.numbers("usage")[path]
    (samples, sampled_ns, span_ns, named), = db.rows(
        "SELECT count(*), sum(period), max(time_ns) - min(time_ns), sum(comm = 'act') FROM samples "
        "WHERE cgroup = ? AND cpu = 1 AND event = 'cpu-clock'", path)

    assert_near("counted", counted(db)[path], used_ns, returning.tolerance)
    # The timer skips the periods in which QEMU waits for a CPU, so only the span is certain.
    assert span_ns > 0.75 * used_ns and 0.2 * used_ns < sampled_ns < 1.25 * used_ns
    assert 3000 <= counted(db, "page-faults")[path] < 3100
    assert named == samples <= perf_samples_by_cgroup(returning.folder / f"{name}.data")[path]
    assert 0 < db.diagnostics()["cpu_gap_ms"] < 1500


def test_the_time_that_a_cpu_was_offline_is_not_counted(returning):
    db = returning.load("back")
    total_ns = db.value("SELECT sum(value) FROM counts WHERE event = 'cpu-clock'")
    duration_ns = db.value("SELECT duration_ns FROM recordings")
    used_ns = returning.numbers("usage")[returning.path("back")]

    assert 1.4 * SECOND < 2 * duration_ns - total_ns < duration_ns - used_ns
