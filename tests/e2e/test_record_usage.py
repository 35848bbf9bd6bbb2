"""cgrec's command line, and what it does to the files that are there."""
import os
import stat
from pathlib import Path

import pytest

from support.programs import CGREC, cgrec, load, run
from support.recording import background, perf

QUICK = ["--no-counters", "--no-keep-files", "-e", "cpu-clock"]


def assert_refused(words, status, message):
    Path("perf.data").write_text("precious")
    result = cgrec(*words, status=status)

    assert len(result.stderr.splitlines()) == 1 and message in result.stderr
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_text() == "precious"


@pytest.mark.parametrize("options, message", [
    ("--frobnicate", "unknown or ambiguous option --frobnicate"),
    ("-e cyclez", "event 'cyclez': unknown event"),
    ("-e cyclez:u", "event 'cyclez:u': unknown event"),
    ("-e cycles:zz", "modifier"),
    ("-e {cycles,cs", "not a valid group"),
    ("-e ,", "needs at least one event"),
    ("-F 0", "-F needs a whole number"),
    ("-F 99 -c 10", "choose one"),
    ("-a -p 1", "choose one"),
    ("-p self", "-p needs a whole number"),
    ("-C 3-1", "-C needs CPUs"),
    ("-m 2G", "up to 1G"),
    ("-z23", "from 1 to 22"),
    ("--call-graph lbr", "fp, dwarf[,BYTES] or none"),
    ("--duration 5x", "a duration such as 500ms"),
    ("--rotate 5ms", "at least 100ms"),
    ("--keep-files-max 1Q", "a size such as 512M"),
    ("--duration nan", "a duration such as"),
    ("--interval -1", "a duration such as"),
    ("--keep 3", "needs --rotate"),
    ("--rotate 1 -o -", "needs -o to name a file"),
    ("--off-cpu-thresh 5", "needs --off-cpu"),
    ("-o .", "directory"),
])
def test_wrong_usage(options, message):
    assert_refused([*options.split(), "--", "touch", "ran"], 2, message)


@pytest.mark.privileged
@pytest.mark.parametrize("options, message", [
    ("-- ./missing", "cannot run './missing': No such file"),
    ("-- ./perf.data", "cannot run './perf.data': Permission denied"),
    ("--rotate 1 -- ./missing", "cannot run"),
    ("-p 2147483647", "there is no process 2147483647"),
    ("-G no/such -- touch ran", "there is no cgroup 'no/such'"),
    ("-G .. -- touch ran", "there is no cgroup '..'"),
    ("-C 8000 -- touch ran", "none of the CPUs"),
    ("-o no/such -- touch ran", "cannot create no/such"),
    ("-e software/config=99/ -- touch ran", "cannot open event 'software/config=99/'"),
])
def test_a_failed_start_harms_nothing(options, message):
    assert_refused([*QUICK, *options.split()], 1, message)


@pytest.mark.privileged
def test_the_previous_recording_is_kept():
    Path("real").write_text("precious")
    Path("perf.data").symlink_to("real")
    cgrec(*QUICK, "true")

    assert sorted(os.listdir()) == ["perf.data", "real", "real.old"]
    assert Path("real.old").read_text() == "precious"
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600


@pytest.mark.privileged
def test_a_device_and_a_fifo_are_written_in_place():
    os.mknod("null", stat.S_IFCHR | 0o600, os.stat("/dev/null").st_rdev)
    os.mkfifo("fifo")
    cgrec(*QUICK, "-o", "null", "true", status=None)  # a nodev mount may refuse to open it
    with open("copy", "wb") as copy, background("cat", "fifo", stdout=copy) as reader:
        cgrec(*QUICK, "-o", "fifo", "true")
        reader.wait(60)

    assert sorted(os.listdir()) == ["copy", "fifo", "null"]
    assert Path("null").is_char_device() and Path("fifo").is_fifo()
    assert perf("evlist", file="copy").startswith("cpu-clock")


@pytest.mark.privileged
def test_a_closed_standard_error_sends_no_message_into_the_recording():
    cpus = f"{min(os.sched_getaffinity(0))},8191"  # earns a notice
    run("sh", "-c", 'exec "$@" 2>&-', "-", CGREC, *QUICK, "-C", cpus, "true")

    assert load("--strict", "perf.data").value("SELECT complete FROM recordings")
