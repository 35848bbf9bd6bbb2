"""Whole stacks off the CPU, for Debian's programs, on the host and in guests."""
import functools

import pytest

from kernels.guest import run_checks
from support import real_programs
from support.programs import CGREC, load, run
from support.real_programs import PACKAGES, Program, percent_whole, recording_script

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

# The usual work for Python never sleeps.
PROGRAMS = {**real_programs.PROGRAMS, "python": Program("python3", """
    /usr/bin/python3 -c "
import concurrent.futures, time
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(time.sleep, [0.01] * 400))"
    """)}


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def outcomes_of(guest):
        checks = {name: recording_script(program, 1, "cgrec --off-cpu -F 19")
                  for name, program in PROGRAMS.items()}
        return run_checks(guest, checks, tmp_path_factory.mktemp("guest"), packages=PACKAGES)

    return outcomes_of


def assert_whole(db, name):
    """The compiler hardly sleeps, so its driver is judged with it."""
    comm = "*" if name == "c++" else PROGRAMS[name].comm
    slept = dict(db.rows("""
        SELECT ending, sum(period) FROM samples LEFT JOIN stacks USING (stack_id)
        WHERE event = 'offcpu-time' AND comm GLOB ? GROUP BY 1""", comm))
    print(f"{name}: {percent_whole(slept):.2f}% whole, {slept}")
    assert percent_whole(slept) >= 95


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_the_host(name):
    run("sh", "-euc", recording_script(PROGRAMS[name], 2, f"{CGREC} --off-cpu"))
    assert_whole(load(), name)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("guest", ["6.1", "6.12"])
def test_in_a_guest(boot, guest, name):
    assert_whole(boot(guest)(name).load(), name)
