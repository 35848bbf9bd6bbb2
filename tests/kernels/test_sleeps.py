"""Wakers, tails and whole stacks of sleeps on other kernels: one boot for each."""
import functools

import pytest

from e2e.test_old_bpf import LAST_HELPER, old_bpf  # noqa: F401
from e2e.test_scenarios import TestWaits
from e2e.test_sleeps import TestThreadTime, TestWakers  # noqa: F401
from kernels.guest import run_checks, scenarios

check_blame = TestWaits().test_the_hog_is_blamed_and_the_bystander_is_not
del TestWaits  # test_guests.py runs it


@pytest.fixture(scope="module")
def boot(tmp_path_factory, old_bpf):  # noqa: F811
    @functools.cache
    def outcomes_of(series):
        checks = scenarios("wakers", "thread_time")
        if series == "6.1":
            checks["neighbours"] = (f"export LD_PRELOAD=/old_bpf.so "
                                    f"LAST_BPF_HELPER={LAST_HELPER['5.15']}\n"
                                    "cgrec --off-cpu -o probe.data -- true\n"
                                    "exec sh -eu /scenarios/neighbours.sh")
        return run_checks(series, checks, tmp_path_factory.mktemp(f"sleeps-{series}-"),
                          files={"/old_bpf.so": old_bpf})

    return outcomes_of


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def scenario(boot, request):
    return boot(request.param)


def test_waits_need_only_the_helpers_of_linux_5_15(boot):
    assert "(Linux 5.18)" in boot("6.1")("neighbours").text("log"), "the later ones were hidden"
    check_blame(boot("6.1"))
