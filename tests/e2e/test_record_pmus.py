"""What cgrec tells about a full PMU and about hybrid cores. support/fake_pmu.c plays both."""
import os

import pytest

from support.programs import ROOT, cgrec, load, run
from support.recording import ACT

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def with_pmu(tmp_path_factory):
    library = tmp_path_factory.mktemp("pmu") / "fake_pmu.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/fake_pmu.c")
    return {**os.environ, "LD_PRELOAD": str(library)}


@pytest.mark.parametrize("target", [["-a"], []], ids=["system", "command"])
@pytest.mark.parametrize("event, is_thinned", [("cycles", False), ("instructions", True)])
def test_a_multiplexed_event_is_told_with_its_share(with_pmu, target, event, is_thinned):
    steps = [word for cpu in sorted(os.sched_getaffinity(0))[:2]
             for word in ("pin", cpu, "spin", 30)]
    result = cgrec(*target, "-e", event, "--no-counters", "--", ACT, *steps, env=with_pmu)

    assert ("for only 50% of the time" in result.stderr) == is_thinned
    assert ("samples_thinned" in load().diagnostics()) == is_thinned


def test_an_event_of_some_cores_is_recorded_there_and_the_rest_is_named(with_pmu):
    result = cgrec("-a", "-e", "bus-cycles", "--counters", "bus-cycles", "--", ACT, "pin", 0,
                   "spin", 50, env=with_pmu)
    db = load()

    assert db.column("SELECT DISTINCT cpu FROM samples") == [0]
    assert db.value("SELECT sum(value) FROM counts WHERE event = 'bus-cycles'") > 0
    assert {"samples_on_some_cores", "counts_on_some_cores"} <= set(db.diagnostics())
    assert "the cores of CPUs 1" in result.stderr
