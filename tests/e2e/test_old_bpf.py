"""What cgrec does on kernels that lack BPF helpers. support/old_bpf.c plays them."""
import os

import pytest

from support.programs import ROOT, cgrec, load, run
from support.recording import ACT
from support.scenarios import MS, slept

pytestmark = pytest.mark.privileged

LAST_HELPER = {"5.10": 155, "5.13": 165, "5.15": 175}


@pytest.fixture(scope="module")
def old_bpf(tmp_path_factory):
    library = tmp_path_factory.mktemp("bpf") / "old_bpf.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/old_bpf.c")
    return library


def linux(version, library):
    return {**os.environ, "LD_PRELOAD": str(library), "LAST_BPF_HELPER": str(LAST_HELPER[version])}


@pytest.mark.parametrize("version, option, lacking", [
    ("5.10", "--waits", "bpf_get_current_task_btf (Linux 5.11), BPF task storage (Linux 5.13);"),
    ("5.13", "--off-cpu", "bpf_task_pt_regs (Linux 5.15);")])
def test_a_missing_feature_is_named_with_its_version(old_bpf, version, option, lacking):
    stderr = cgrec(option, "--", "true", env=linux(version, old_bpf), status=1).stderr
    assert f"{option}: this kernel lacks {lacking}" in stderr


def test_counting_falls_back_and_names_the_feature(old_bpf):
    stderr = cgrec("--", "true", env=linux("5.10", old_bpf)).stderr
    assert "bpf_get_current_task_btf (Linux 5.11)" in stderr
    assert load("perf.data").column("SELECT DISTINCT method FROM counts") == ["perf"]


def test_all_meters_work_on_5_15_and_what_is_left_out_is_named(old_bpf, cgroup):
    stderr = cgrec("-G", cgroup.path, "--why", "--", ACT, "enter", cgroup.dir, "repeat", 5, "nap",
                   10, env=linux("5.15", old_bpf)).stderr
    db = load("perf.data")
    assert "bpf_copy_from_user_task (Linux 5.18)" in stderr
    assert slept(db, "main")[cgroup.path] > 45 * MS
    assert db.value("SELECT sum(count) FROM wait_histogram") >= 4
    assert db.column("SELECT DISTINCT method FROM counts") == ["bpf"]


def test_python_is_left_out_on_5_15_and_the_reason_is_named(old_bpf):
    stderr = cgrec("--off-cpu", "--", "/usr/bin/python3", "-c",
                   "import time\nfor _ in range(50): sum(range(100000)); time.sleep(0.01)",
                   env=linux("5.15", old_bpf)).stderr
    assert "bpf_loop (Linux 5.17)" in stderr
    assert sum(slept(load("perf.data"), "Py_BytesMain").values()) > 400 * MS
