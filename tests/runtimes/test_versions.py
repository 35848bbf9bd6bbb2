"""Each version of Python and Java that is found on PATH, or in a folder below $RUNTIMES_DIR."""
import re
import signal
import time

import pytest

from support.programs import load, run
from support.real_programs import endings
from support.recording import background, recording, wait_for
from support.runtimes import (JAVA_PARTS, PYTHON_PARTS, check_naps, check_offsets, check_shapes,
                              check_stuck_threads, compile_shapes, find, flaw_of, python_command,
                              record, share, stacks_of, write_java_sources)

pytestmark = [pytest.mark.privileged, pytest.mark.slow]


def python_version(program):
    script = "import sys; print('python3.%d%s' % (sys.version_info[1], sys.abiflags), end='')"
    return run(program, "-c", script, status=None).stdout


def java_version(program):
    found = re.search(r'version "(?:1\.)?(\d+)', run(program, "-version", status=None).stderr)
    return found and program.resolve().with_name("javac").exists() and f"jdk{found[1]}"


@pytest.fixture(scope="module", **find(r"python3\.([89]|1[0-4])t?", python_version))
def python(request):
    return request.param


@pytest.fixture(scope="module", **find("java", java_version))
def java(request, tmp_path_factory):
    return compile_shapes(request.param, tmp_path_factory.mktemp("classes"))


def test_the_offsets_agree_with_the_headers(python):
    check_offsets(python)


def test_python_of_known_shape(python):
    db = record(*python_command(python, 0.25, *PYTHON_PARTS))
    check_shapes(stacks_of(db), "python", PYTHON_PARTS)


def test_python_sleeps(python):
    check_naps(record(*python_command(python, 1, "naps"), options=["--off-cpu"]), "python")


def test_python_threads_that_slept_before_the_recording(python):
    check_stuck_threads(python)


def test_java_of_known_shape(java):
    check_shapes(stacks_of(record(*java, 0.6, *JAVA_PARTS)), "java", JAVA_PARTS)


def test_java_while_classes_are_unloaded(java):
    check_shapes(stacks_of(record(*java, 4, "unloading")), "java", ["unloading"])


def test_java_sleeps(java):
    check_naps(record(*java, 1.5, "naps", options=["--off-cpu"]), "java")


def test_stacks_that_are_read_after_the_exit_are_cut_and_counted(java):
    with background(*java, 0.8, "inlining", "mixing", "dispatch") as jvm:
        wait_for(lambda: "measured" in run("ps", "-Lo", "comm", "-p", jvm.pid).stdout)
        with recording("-F", 49, "-p", jvm.pid) as recorder:
            time.sleep(0.4)
            recorder.send_signal(signal.SIGSTOP)
            jvm.wait()
            recorder.send_signal(signal.SIGCONT)
    db = load()
    assert not any(flaw_of(stack, "java") for stack in stacks_of(db))
    cut = endings(db)["runtime"]
    assert db.value("SELECT count FROM diagnostics WHERE name = 'java_stacks_cut'") == cut


def test_the_stacks_of_javac_reach_the_root(java):
    write_java_sources("Many.java", 300)
    stacks = stacks_of(record(java[0].with_name("javac"), "Many.java"), "true")
    in_java = [s for s in stacks if any(frame.kind in ("java", "jit") for frame in s.frames)]
    assert share(in_java, lambda stack: stack.ending == "root") >= 0.97
    assert share(in_java, lambda stack: "com.sun.tools.javac.Main.main" in stack.symbols()) > 0.85
