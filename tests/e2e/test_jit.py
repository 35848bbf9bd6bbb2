"""Names of JIT code belong to one process, at one time."""
import os
from pathlib import Path

import pytest

from support.programs import load, run
from support.recording import background, wait_for
from support.shifter import (PERF_RECORD, RECORD, fork, full, isolated, named, record_isolated,
                             shifter, verdicts)

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

OWN_MAP = "/tmp/perf-$PPID.map"
FIRST_SLOT = 0x7000000000


def jit(name, slot=0, milliseconds=200):
    return ["jit", slot, full(name), milliseconds]


def hide(name, slot=0, milliseconds=100):
    return ["hide", slot, full(name), milliseconds]


def names_after(*steps, least=0.7):
    """A few samples on either side of a change are in doubt."""
    record_isolated("--", shifter("app", "app"), *steps)
    return named(load("perf.data"), least)


def test_a_child_has_none_of_its_parents_names():
    assert names_after(*jit("parent"), *fork(0, *hide("child"))) == ({"parent"}, {"child"})


def test_nor_has_the_next_program_of_a_process():
    assert names_after(*jit("before"), "exec", "./app", *hide("after"), *jit("own", 1)) == (
        {"before", "own"}, {"after"})


@pytest.mark.parametrize("start", ["sleep 0.02", f": >{OWN_MAP}", f"rm {OWN_MAP}"])
def test_nor_has_the_next_process_with_that_pid(start):
    assert names_after(*fork(5000, *jit("dead"), *jit("dead2", 1)),
                       *fork(5000, "sh", start, *jit("next"), *hide("quiet", 1))) == (
        {"dead", "dead2", "next"}, {"quiet"})


def test_a_map_from_before_the_clock_was_set_back_is_not_used():
    stale = f"echo {FIRST_SLOT:x} 100 fn_stale >old; touch -d tomorrow old; mv old {OWN_MAP}"
    assert names_after("sh", stale, *hide("quiet")) == (set(), {"quiet"})


@pytest.mark.parametrize("log", [[], ["dump"]], ids=["map", "jitdump"])
def test_a_reused_address_has_the_right_name_at_each_time(log):
    assert names_after(*log, *jit("first", 0, 300), *jit("second", 0, 300), *jit("third", 0, 300),
                       least=0.99 if log else 0.6)[0] == {"first", "second", "third"}


@pytest.mark.parametrize("memory", ["shared", "memfd", "heap", "./code", "./private"])
def test_code_is_named_wherever_it_is_mapped_from(memory):
    assert names_after("memory", memory, *jit("code"))[0] == {"code"}


def test_a_jitdump_names_perfs_recording_directly_and_after_inject():
    run(*PERF_RECORD, "-k", "mono", "--", shifter("app", "app"), "dump",
        *jit("first", 0, 100), *jit("second", 0, 100))
    assert named(load("perf.data"))[0] == {"first", "second"}
    run("perf", "inject", "--jit", "-i", "perf.data", "-o", "injected.data")
    assert named(load("--force", "injected.data"))[0] == {"first", "second"}


@pytest.mark.parametrize("before", ["true", f"echo 1000 10 early >{OWN_MAP}"],
                         ids=["written", "refreshed"])
def test_a_map_from_after_the_recording_counts_while_the_process_lives(before):
    os.mkfifo("go")
    with background(*isolated(
            shifter("app", "app"), "sh", f"{before}; touch ready; cat go", *hide("late", 0, 200),
            "sh", f"touch ran; cat go; echo {FIRST_SLOT:x} 100 {full('late')} >{OWN_MAP}; "
            "touch written; sleep 100")) as container:
        wait_for(Path("ready").exists)
        pid = int(run("pgrep", "-P", container.pid).stdout)
        run(*RECORD, "-p", pid, "--", "sh", "-c", ": >go; until [ -e ran ]; do sleep 0.05; done")
        assert named(load("perf.data")) == (set(), {"late"})
        Path("go").write_text("")
        wait_for(Path("written").exists)
        db = load("--force", "perf.data")
    assert named(db)[0] == {"late"} and db.diagnostics()["jit_maps_late"] == 1


@pytest.mark.slow
def test_each_file_of_a_series_has_only_the_lines_that_it_needs():
    Path("big").write_text("".join(f"{FIRST_SLOT + 0x100 * (n % 200000):x} 100 fn_stale_{n:0100}\n"
                                   for n in range(250000)))
    record_isolated("--rotate", 1, "--", shifter("app", "app"), "sh", f"cat big >{OWN_MAP}",
                    *jit("first", 0, 1200), *jit("second", 1, 1200))
    files = sorted(Path().glob("perf.data*"))
    assert len(files) > 2 and max(file.stat().st_size for file in files) < 1e6
    each = [verdicts(load("--force", file)) for file in files]
    assert sum(max(shares.values(), default=0) > 0.9 for shares in each) >= 2
    assert named(load("--force", *files), 0.7)[0] == {"first", "second"}


def test_lines_are_compressed_with_the_rest():
    name = "fn_" + "very_long_" * 50
    for options in [], ["-z"]:
        record_isolated(*options, "--", shifter("app", "app"), "jit", 0, name, 150)
        assert name in load("--force", "perf.data").column("SELECT symbol FROM samples")
        assert (f" {name}\n".encode() in Path("perf.data").read_bytes()) == (not options)
