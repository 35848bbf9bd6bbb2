"""Steal time: what a hypervisor takes from this machine's CPUs.

cpu-clock includes it and cpu.stat does not, so a test that compares the two allows for it. It also
delays timers and costs samples, which no bound can allow for. So, as a plugin of pytest, this runs
a test again if it depends on real time and failed after time was stolen. A program that crashed or
hung gets no second chance. The summary shows each first failure.
"""
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")
DISTURBING_NS = 20 * 10**6
ATTEMPTS = 3
ATTEMPT = int(os.environ.get("TEST_ATTEMPT", 1))

watches_by_module = {}
disturbed = {}
repeats = []


def watch_steal(cpu=""):
    """Returns a function: the most nanoseconds stolen since now, from one CPU or from all."""
    def ticks():
        line = re.search(rf"^cpu{cpu} (.*)", Path("/proc/stat").read_text(), re.M)[1]
        return int(line.split()[7])

    before = ticks()
    return lambda: (ticks() + 1 - before) * TICK_NS


@pytest.fixture
def stolen_ns():
    return watch_steal()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # The tests of a module share recordings, so what disturbed one may fail another.
    if item.path not in watches_by_module:
        watches_by_module[item.path] = watch_steal()


def depends_on_time(item):
    return (item.path.parent.name != "e2e" or item.get_closest_marker("privileged")
            or item.get_closest_marker("slow"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if (report.failed and call.when != "teardown" and ATTEMPT < ATTEMPTS and depends_on_time(item)
            and call.excinfo and not call.excinfo.errisinstance(subprocess.SubprocessError)
            and watches_by_module[item.path]() > DISTURBING_NS):
        report.outcome = "disturbed"


def pytest_report_teststatus(report):
    if report.outcome == "disturbed":
        return "disturbed", "d", "DISTURBED"


def pytest_runtest_logreport(report):
    if report.outcome == "disturbed":
        disturbed[report.nodeid] = report.longreprtext


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    config = session.config
    if disturbed and not hasattr(config, "workerinput"):
        print(flush=True)
        repeats.append(subprocess.run(
            [sys.executable, "-m", "pytest", "-c", config.inipath, *disturbed], check=False,
            cwd=config.rootpath, env={**os.environ, "TEST_ATTEMPT": str(ATTEMPT + 1)}))
        session.exitstatus = session.exitstatus or repeats[0].returncode


def pytest_terminal_summary(terminalreporter):
    for name, cause in disturbed.items():
        terminalreporter.section(f"ran again, because time was stolen: {name}", "-")
        terminalreporter.line(cause[-3000:])
    if repeats and repeats[0].returncode:
        terminalreporter.section("the tests that ran again did not all pass", "!")
