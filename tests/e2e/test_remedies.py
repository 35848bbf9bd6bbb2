"""Each piece of advice about missing names works when it is followed."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.containers import contained
from support.programs import cganalyze, load, run
from support.remedies import remedy_for, setting_in
from support.shifter import RECORD, full, isolated, named, shifter

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

HOT_JS = """
    function hotJs(n) { let x = 1; for (let i = 0; i < n; i++) x = x * 31 + i | 0; return x }
    while (process.cpuUsage().user < 400000) hotJs(200000)"""


def record_and_load(*words):
    run(*RECORD, *words)
    return load("--force", "perf.data")


def test_the_map_is_called_what_the_container_calls_it():
    def record(command):
        return record_and_load("--", *isolated(shifter("app", "app"), "sh", command,
                                               "hide", 0, full("code"), 200))

    assert named(record("true"))[1] == {"code"}
    path = re.search(r"/tmp/\S+", remedy_for(dso="//anon"))[0]
    assert named(record(f"echo 7000000000 100 {full('code')} >{path}"))[0] == {"code"}


@pytest.mark.slow
def test_node_has_a_row_of_its_own_with_the_one_setting():
    def record(setting):
        return record_and_load("--", *isolated(
            "sh", "-c", f'{setting} node -e "$0"; ./app hide 0 other 100', HOT_JS))

    shifter("app", "app")
    record("")
    assert "START SIZE NAME" in remedy_for(dso="//anon", runtime=None)
    db = record(setting_in(remedy_for(dso="//anon", runtime="Node.js")))
    assert db.value("""SELECT avg(coalesce(symbol, '') GLOB '*hotJs*') FROM samples
                       WHERE dso = '//anon' AND comm GLOB 'node*'""") > 0.7


def record_container(*options):
    shifter("server", "ran")
    return run(*RECORD, *options, "--", *contained("cp server app; app/server run 200"))


def remedy_for_server(*options):
    assert named(load("--force", "perf.data", *options))[1] == {"ran"}
    return remedy_for(dso=str(Path("app/server").resolve()))


def test_the_cache_is_to_be_copied_if_it_has_the_file(home, monkeypatch):
    record_container()
    monkeypatch.setenv("HOME", str(Path("analyst").resolve()))
    assert "copy ~/.debug" in remedy_for_server()
    assert named(load("--force", "perf.data", "--symfs", home / ".debug"))[0] == {"ran"}
    shutil.copytree(home / ".debug", "analyst/.debug")
    assert named(load("--force", "perf.data"))[0] == {"ran"}


@pytest.mark.parametrize("option, cause", [(["--no-keep-files"], "--no-keep-files was given"),
                                           (["--keep-files-max", "8K"], "raise --keep-files-max")])
def test_but_not_if_it_never_had(option, cause):
    record_container(*option)
    remedy = remedy_for_server()
    assert ".debug" not in remedy and cause in remedy and "pass --symfs with a folder" in remedy
    assert named(load("--force", "perf.data", "--symfs", "."))[0] == {"ran"}


def test_another_place_for_a_cache_that_cannot_be_written(home, monkeypatch):
    (home / ".debug").touch()
    record_container()
    assert "PERF_BUILDID_DIR" in remedy_for_server()
    monkeypatch.setenv("PERF_BUILDID_DIR", str(home / "other"))
    record_container()
    assert named(load("--force", "perf.data"))[0] == {"ran"}


def test_a_stripped_program_is_named_from_a_folder_with_the_whole_one():
    os.mkdir("whole")
    run("strip", "-o", "server", shifter("whole/server", "ran"))
    run(*RECORD, "--", *contained("mv server app; app/server run 200"))
    assert re.search("pass --symfs with a folder that has build .* unstripped", remedy_for_server())
    assert named(load("--force", "perf.data", "--symfs", "whole"))[0] == {"ran"}


def test_a_copy_of_the_stack_that_is_too_short_gets_advice_that_helps():
    def endings(*options):
        db = record_and_load(*options, "--", shifter("app", "ran"), "run", 100)
        return db, db.column("""SELECT DISTINCT ending FROM samples JOIN stacks USING (stack_id)
                                WHERE symbol GLOB 'fn_*'""")

    db, before = endings("--call-graph", "dwarf,64")
    advice = db.value("SELECT detail FROM diagnostics WHERE name = 'unwind_out_of_stack'")
    assert "root" not in before
    assert endings(*re.search(r"--call-graph \S+", advice)[0].split())[1] == ["root"]


def test_only_those_who_look_at_unnamed_code_are_warned(cgroup):
    lacking, sound = (cgroup / "lacking").create(), (cgroup / "sound").create()
    shifter("gone", "gone", "own", "-static")
    shifter("here", "here", "own", "-static")
    run(*RECORD, "--no-keep-files", "--", "sh", "-ec", """
        ./gone sh "echo \\$PPID >$0/cgroup.procs" run 100; rm gone
        ./here sh "echo \\$PPID >$1/cgroup.procs" run 100
        """, lacking.dir, sound.dir)
    load("perf.data")
    assert "report missing" in cganalyze("report", "symbols", "--cgroup", lacking.path).stderr
    assert "report missing" not in cganalyze("report", "symbols", "--cgroup", sound.path).stderr
