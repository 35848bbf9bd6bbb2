"""The tarball of `make dist` on a system that is too old to build on: Debian 11 and Linux 5.10."""
import json
import re
import shutil
from pathlib import Path

import pytest

from kernels.chroot import ESSENTIAL, run_in_root
from kernels.guest import GUESTS, run_checks
from support.programs import BUILD, Database
from support.scenarios import assert_near, counted

pytestmark = pytest.mark.privileged
OLD = GUESTS["5.10"]
INSTALL = """
rm -f /usr/local/bin/cgrec /usr/local/bin/cganalyze
tar -C /usr/local --strip-components=1 --no-overwrite-dir -xf {tarball}
"""
ANALYZE = """
cat /etc/debian_version >version
cganalyze load perf.data
cganalyze report >top
cganalyze report symbols --format json >symbols.json
cganalyze export --format html -o page.html
"""


@pytest.fixture(scope="module")
def tarball():
    return max(BUILD.glob("cgrec-*-linux-x86_64.tar.gz"))


def assert_analyzed(folder, path):
    assert (folder / "version").read_text().startswith("11.")
    assert path in (folder / "top").read_text()
    assert json.loads((folder / "symbols.json").read_text())[0]["symbol"] == "count"
    assert "<script" in (folder / "page.html").read_text()
    assert Database(folder / "perf.db").value("""
        SELECT avg(ending = 'root') FROM samples JOIN stacks USING (stack_id)
        WHERE symbol = 'count'""") > 0.9


def test_it_records_loads_and_reports_in_a_bare_root(tarball, cgroup):
    Path("job").mkdir()
    shutil.copy(tarball, "job/cgrec.tar.gz")
    shutil.copy(OLD.build / "workloads/act", "job")
    run_in_root(OLD.debian, [], INSTALL.format(tarball="cgrec.tar.gz") + f"""
        cgrec -G {cgroup.path} --why -- ./act enter {cgroup.dir} count 400 nap 100
        cganalyze load -d why.db perf.data
        cganalyze report -d why.db why --format json >why""" + ANALYZE)

    assert_analyzed(Path("job"), cgroup.path)
    assert "timer" in {row["reason"] for row in json.loads(Path("job/why").read_text())}


CHECKS = {
    "install": INSTALL.format(tarball="/cgrec.tar.gz"),
    "job": """
        . /scenarios/common.sh
        mkdir $top/worker
        cgrec -G $PARENT/worker -F 199 --resources -- act enter $top/worker count 200
        write_usage worker""" + ANALYZE,
    **{option: f"! cgrec -a --{option} -- true" for option in ("off-cpu", "waits")},
}


@pytest.fixture(scope="module")
def on_old_kernel(tarball, tmp_path_factory):
    return run_checks("5.10", CHECKS, tmp_path_factory.mktemp("guest"), packages=[ESSENTIAL],
                      files={"/cgrec.tar.gz": tarball})


def test_it_records_loads_and_reports_on_linux_5_10(on_old_kernel):
    on_old_kernel("install")
    job = on_old_kernel("job")
    db, path = Database(job.folder / "perf.db"), job.path("worker")

    assert db.value("SELECT kernel FROM recordings").startswith("5.10.")
    assert_analyzed(job.folder, path)
    assert_near(path, counted(db)[path], job.numbers("usage")[path], job.tolerance)
    assert "no build ids before Linux 5.12" in job.text("log")


@pytest.mark.parametrize("option", ["off-cpu", "waits"])
def test_a_feature_that_5_10_lacks_is_named_with_its_version(on_old_kernel, option):
    assert re.search(rf"--{option}: this kernel lacks .*BPF task storage \(Linux 5\.1\d\)",
                     on_old_kernel(option).text("log"))
