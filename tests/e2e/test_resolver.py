"""From cgroup ids to paths: by handle, by recorded event, or not at all."""
import json
import os
import shutil
from pathlib import Path

import pytest

from support.builder import MS, PerfData, Recording
from support.programs import CGANALYZE, TESTDATA, cganalyze, cgrec, load, outside_data, run
from support.recording import ACT

CGROUP = "SELECT path, recorded_path, source FROM cgroups WHERE cgroup_id = ?"
PARENTS = """SELECT c.cgroup_id, p.cgroup_id FROM cgroups AS c
             LEFT JOIN cgroups AS p ON p.cgroup_key = c.parent_key"""
BOOT_ID = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def hint(db):
    return db.value("SELECT detail FROM diagnostics WHERE name = 'unnamed_cgroups'")


def resolve(*words, **options):
    return json.loads(cganalyze("resolve", "--format", "json", *words, **options).stdout)


@pytest.fixture
def nameless(cgroup):
    """A live cgroup with samples in a perf.data that names no cgroup."""
    job = (cgroup / "job").create()
    run("perf", "record", "-q", "--all-cgroups", "--synth=no", "-N", "-e", "cpu-clock",
        "-o", "perf.data", "--", *job.command(ACT, "spin", 100))
    return job


@pytest.mark.privileged
def test_live_cgroups_are_resolved_by_handle(nameless):
    db = load("perf.data")
    assert db.rows(CGROUP, nameless.id) == [(nameless.path, None, "handle")]
    assert db.value("SELECT count(*) FROM samples WHERE cgroup = ?", nameless.path) > 0
    assert "unnamed_cgroups" not in db.diagnostics()


@pytest.mark.privileged
def test_a_walk_gives_the_same_answer_without_the_capability(nameless):
    run("setpriv", "--bounding-set=-dac_read_search", "--inh-caps=-dac_read_search",
        CGANALYZE, "load")
    assert resolve(nameless.id)[0]["path"] == nameless.path


@pytest.mark.privileged
def test_a_successor_at_the_same_path_does_not_name_the_id(nameless):
    old_id = nameless.id
    nameless.remove()
    nameless.create()
    db = load("perf.data")
    assert db.rows(CGROUP, old_id) == [(None, None, None)]
    assert db.value("SELECT label FROM cgroups WHERE cgroup_id = ?", old_id) == f"#{old_id}"
    assert "gone" in hint(db)


@pytest.mark.privileged
def test_a_file_from_before_this_boot_needs_live_always(nameless):
    os.utime("perf.data", (1e9, 1e9))
    db = load("perf.data")
    assert db.rows(CGROUP, nameless.id) == [(None, None, None)]
    assert "--live always" in hint(db)
    assert load("--live", "always").rows(CGROUP, nameless.id) == [(nameless.path, None, "handle")]


@pytest.mark.privileged
def test_live_never_uses_only_the_file(cgroup):
    cgrec("--no-counters", "--", *cgroup.command(ACT, "spin", 50))
    assert load().rows(CGROUP, cgroup.id) == [(cgroup.path, cgroup.path, "handle")]
    assert load("--live", "never").rows(CGROUP, cgroup.id) == [(cgroup.path, cgroup.path, "event")]


@pytest.mark.privileged
@pytest.mark.parametrize("machine", [{}, {"boot_id": BOOT_ID, "hierarchy": 99}])
def test_another_boot_or_hierarchy_gets_no_live_name(cgroup, machine):
    r = Recording(hostname=os.uname().nodename, kernel=os.uname().release, **machine)
    r.sample(cgroup=cgroup.id)
    assert load(r.write("perf.data")).rows(CGROUP, cgroup.id) == [(None, None, None)]
    assert resolve(cgroup.id, status=1)[0]["path"] is None


def test_no_id_of_another_host_is_resolved_by_handle():
    shutil.copy(TESTDATA / "synth-no.data", "perf.data")
    db = load()
    assert db.rows("SELECT path, source FROM cgroups WHERE path NOT NULL") == [
        ("/system.slice/late.service", "event")]
    assert db.rows(CGROUP, 1) == [(None, None, None)]
    assert db.diagnostics()["unnamed_cgroups"] == 10
    assert db.value("SELECT count(DISTINCT cgroup_label) FROM samples WHERE cgroup ISNULL") == 10


def test_a_recreated_path_is_several_cgroups():
    db = load(TESTDATA / "recreated.data")
    assert db.column("SELECT cgroup_id FROM cgroups WHERE path = ? ORDER BY created_ns",
                     "/system.slice/cron-backup.service") == [4284, 4301, 4318]


def test_a_child_belongs_to_the_parent_of_its_own_time():
    p = PerfData()
    p.cgroup(1, "/")
    for at, (cgroup_id, path) in enumerate([(10, "/a"), (11, "/a/b"), (20, "/a"), (21, "/a/b")], 1):
        p.cgroup(cgroup_id, path, at=at * MS)
    assert dict(load(p.write("perf.data")).rows(PARENTS)) == {1: None, 10: 1, 11: 10, 20: 1, 21: 20}


def test_a_rename_moves_the_descendants_too():
    r = Recording(hierarchy=5)
    for cgroup_id, path in [(1, "/"), (2, "/before"), (3, "/before/child")]:
        r.cgroup(cgroup_id, path)
    r.rename(2, "/after", at=MS)
    db = load(r.write("perf.data"))
    assert db.rows(CGROUP, 2) == [("/after", "/before", "event")]
    assert db.rows(CGROUP, 3) == [("/after/child", "/before/child", "event")]


def test_paths_with_mixed_roots_get_a_diagnostic():
    db = load(outside_data("RECORDINGS_DIR") / "cgroupns.data")
    assert db.diagnostics()["mixed_roots"] == 1
    assert db.rows(CGROUP, 1) == [(None, None, None)]


def test_resolve_answers_from_the_database():
    load(TESTDATA / "recreated.data")
    assert resolve(4301, "#4318") == [
        {"id": cgroup_id, "path": "/system.slice/cron-backup.service", "source": "event",
         "recording_id": 1} for cgroup_id in (4301, 4318)]
    assert "not a cgroup id" in cganalyze("resolve", "web", status=2).stderr


@pytest.mark.privileged
def test_resolve_without_a_database_asks_the_kernel(cgroup):
    gone = (cgroup / "gone").create()
    gone_id = gone.id
    gone.remove()
    assert [(row["path"], row["source"]) for row in resolve(cgroup.id, gone_id, status=1)] == [
        (cgroup.path, "handle"), (None, None)]
