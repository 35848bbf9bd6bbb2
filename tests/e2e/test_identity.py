"""Each sample is named from the file that ran, whatever paths, inodes and build ids say."""
import shutil
import time
from pathlib import Path

import pytest

from support.containers import contained
from support.elf import Elf, by_id, compile_c
from support.fuse import serving
from support.programs import load, run
from support.recording import background, share_in, wait_for
from support.shifter import (PERF_RECORD, RECORD, check_story, library, named, record_isolated,
                             shifter)

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

ANY_ID = pytest.mark.parametrize("build_id", ["own", "shared", "none"])


def names_after(*command):
    run(*RECORD, "--", *command)
    return named(load("perf.data"))[0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_no_story_of_forks_execs_and_replacements_has_a_wrong_name(seed):
    assert check_story(seed, 25) > 0.1


@pytest.mark.parametrize("build_id", ["shared", "none"])
def test_overlay_containers_in_turn_have_their_own_names(build_id):
    """Both get the same inode, and mostly the same device. Nor do their files' times differ."""
    script = """mkdir app/l app/u app/w app/m; cp $1 app/l/server; touch -d @0 app/l/server
        mount -t overlay o -o lowerdir=app/l,upperdir=app/u,workdir=app/w app/m
        app/m/server run 200"""
    for name in "old", "new":
        shifter(name, name, build_id)
    run(*RECORD, "--", "sh", "-ec", '"$@" old; "$@" new; rm old new', "sh", *contained(script))
    assert named(load("perf.data"))[0] == {"old", "new"}


@pytest.mark.parametrize("recorder", [RECORD, PERF_RECORD, [*PERF_RECORD, "--buildid-mmap"]])
def test_two_programs_with_one_build_id_have_their_own_names(recorder):
    run(*recorder, "--", shifter("one", "one", "shared"), "run", 100,
        "exec", shifter("two", "two", "shared"), "run", 100)
    assert named(load("perf.data"))[0] == {"one", "two"}


@pytest.mark.parametrize("step", ["load", "exec"])
def test_a_twin_that_takes_the_address_of_another_does_not_take_its_samples(step):
    """The collector hears of the first file only once the second is mapped in its place."""
    make, flags, work = {"load": (library, (), []), "exec": (shifter, ("-no-pie",), ["run"])}[step]
    first, second = (make(name, name, "shared", *flags) for name in ("first", "second"))
    record_isolated("--", shifter("host", "host"), "sh", "pkill -STOP -x cgrec-collect",
                    step, first, *work, 200, "sh", "(sleep 0.1; pkill -CONT -x cgrec-collect) &",
                    step, second, *work, 400)
    assert "second" in named(load("perf.data"))[0]


def test_a_late_stack_does_not_overtake_the_note_that_its_file_was_replaced():
    """The stacks wait for the unwinder, and the collector hears their addresses only then."""
    library("plugin.so", "ran", "shared")
    library("next.so", "twin", "shared")
    # No other stack may be waiting by then, so the shell first works until it has its tables.
    stop = """pid=$(pgrep -ox cgrec-unwind); i=0; while [ $((i += 1)) -lt 50000 ]; do :; done
        kill -STOP $pid"""
    replace = """sleep 0.1; mv next.so plugin.so; pkill -STOP -x cgrec-collect
        pkill -CONT -x cgrec-unwind; sleep 0.3; pkill -CONT -x cgrec-collect"""
    record_isolated("-F", 8000, "--", shifter("host", "host"), "run", 100, "sh", stop,
                    *["load", "./plugin.so", 1, "run", 1] * 10, "sh", replace)
    assert "host" in named(load("perf.data"))[0]


def test_a_twin_does_not_stand_in_for_a_program_that_was_not_kept():
    run(*RECORD, "--no-keep-files", "--", shifter("app", "ran", "shared"), "run", 200)
    shifter("app", "twin", "shared")
    assert named(load("perf.data")) == (set(), {"ran"})


@ANY_ID
def test_a_library_that_is_overwritten_and_loaded_again_has_each_versions_names(build_id):
    library("plugin.so", "first", build_id)
    library("next.so", "second", build_id)
    assert names_after(shifter("host", "host"), "load", "./plugin.so", 300,
                       "sh", "cp -p next.so plugin.so; sleep 0.02",
                       "load", "./plugin.so", 300) == {"first", "second"}


@pytest.mark.parametrize("build_id, change", [
    ("own", "mv next app"), ("none", "mv next app"), ("shared", "mv app app.old; cp next app"),
    ("own", "touch app"), ("none", "chmod 700 app")])
def test_a_program_is_named_although_its_file_changes_before_its_first_sample(build_id, change):
    shifter("next", "next", build_id)
    assert names_after(shifter("app", "ran", build_id), "sh", change, "run", 300) == {"ran"}


@ANY_ID
def test_a_deploy_before_the_load_costs_no_names(build_id):
    run(*RECORD, "--", shifter("app", "ran", build_id), "run", 200)
    shifter("app", "deployed", build_id)
    assert named(load("perf.data"))[0] == {"ran"}


def test_a_program_is_named_although_its_folder_moves_before_its_first_sample():
    Path("current").mkdir()
    assert names_after(shifter("current/app", "ran"), "sh", "mv current old", "run", 300) == {"ran"}


def test_file_times_in_the_future_are_no_sign_of_a_change():
    """The clock of a file server can be ahead, and ours can be set back."""
    with serving(shifter("app", "ran", "none"), time_ns=time.time_ns() + 10**13) as server:
        run(*server.enter, *RECORD, "--", server.file, "run", 200)
    assert named(load("perf.data"))[0] == {"ran"}


@pytest.mark.parametrize("build_id, place", [
    ("own", "by id"), ("own", "app/server.dbg"), ("none", "app/.debug/server.dbg"),
    ("none", "usr/lib/debug/app/server.dbg")])
def test_a_debug_file_in_the_container_is_kept(build_id, place):
    Path("image/app").mkdir(parents=True)
    elf = Elf(shifter("image/app/server", "ran", build_id, "-static"))
    debug = by_id("image/usr/lib/debug", elf.build_id, ".debug") if place == "by id" else Path(
        "image", place)
    elf.split(debug)
    if place != "by id":
        run("objcopy", f"--add-gnu-debuglink={debug}", elf.path)
    assert names_after(*contained(
        "mv image/* app; cd app; mkdir old; pivot_root . old; exec /app/server run 200")) == {"ran"}


def test_a_stripped_copy_in_the_cache_does_not_block_a_better_one():
    run("strip", "-o", "bare", shifter("full", "ran"))
    assert names_after(*contained("mv bare app/server; app/server run 150")) == set()
    shutil.copy("perf.data", "bare.data")
    assert names_after(*contained("mv full app/server; app/server run 150")) == {"ran"}
    assert "fn_ran" in run("perf", "script", "-F", "ip,sym").stdout
    assert named(load("--force", "bare.data"))[0] == {"ran"}


SPIN = """
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/mman.h>
    extern char __start_hot[];
    __attribute__((section("hot"), aligned(4096), noipa)) void *spin(void *unused)
    { for (;;) asm volatile(""); }
    static void ready(void) { fclose(fopen("ready", "w")); }
    """


def share_in_spin(*command):
    """Of a program that was running before cgrec."""
    with background(*command) as process:
        wait_for(Path("ready").exists)
        run(*RECORD, "-p", process.pid, "--duration", 0.5)
    return share_in(load("perf.data"), "spin", "*")


def test_a_container_whose_main_thread_has_exited():
    compile_c("server", SPIN + """
        static void *second(void *first) { pthread_join((pthread_t)first, 0); ready(); spin(0); }
        int main(void) { pthread_t t; pthread_create(&t, 0, second, (void *)pthread_self());
                         pthread_exit(0); }""", "-pthread")
    Path("app").mkdir()
    assert share_in_spin("unshare", "--mount", "sh", "-ec",
                         "mount -t tmpfs app app; mv server app; exec app/server") > 0.9


@pytest.mark.parametrize("flags, is_same", [("-pie", True), ("-no-pie", True), ("-pie", False)])
def test_text_that_was_moved_to_anonymous_pages_is_named_if_it_is_the_same(flags, is_same):
    compile_c("server", SPIN + f"""
        int main(void) {{
            char *copy = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(copy, __start_hot, 4096);
            {"" if is_same else "copy[6] ^= 1;"}
            mprotect(copy, 4096, PROT_READ | PROT_EXEC);
            mremap(copy, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, __start_hot);
            ready();
            spin(0);
        }}""", flags)
    share = share_in_spin("./server")
    assert share > 0.9 if is_same else share == 0
