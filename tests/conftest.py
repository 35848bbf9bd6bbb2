"""Fixtures that every Python test gets."""
import os
import uuid

import pytest

from support.cgroups import Cgroup, perf_event_mount

pytest_plugins = ["support.steal"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped although NO_SKIPS is set: {report.longrepr}"


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """Keeps fixtures of any scope away from the user's caches, configuration and servers."""
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    for name in ("DEBUGINFOD_URLS", "PERF_CONFIG", "PERF_BUILDID_DIR", "NO_COLOR", "COLUMNS",
                 "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    """Each test runs in an empty directory of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """An empty HOME for one test, and so an empty build-id cache."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    return path


@pytest.fixture
def cgroup():
    """A parent cgroup of the test's own; it is removed with all below it."""
    parent = Cgroup(perf_event_mount(), f"/cgrec-test-{uuid.uuid4().hex[:8]}").create()
    yield parent
    parent.remove()
