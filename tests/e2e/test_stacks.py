"""--call-graph auto on programs of known shape, and the endings of stacks in every mode."""
import os
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.containers import contained
from support.elf import SOURCES, compile_c
from support.programs import CGREC, cganalyze, cgrec, load, run
from support.real_programs import PROGRAMS, endings, percent_whole, recording_script
from support.recording import background, perf, recording, wait_for
from support.reports import report
from support.stacks import assert_shapes_of_frames, endings_in, user_stacks

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

PLAIN = ("-e", "cpu-clock", "--no-counters")
NO_FRAME_POINTERS = ("-fomit-frame-pointer", "-DNO_FRAME_POINTERS")
NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables")
SECRET = b"Secret!!"


def record(*command, options=()):
    cgrec(*PLAIN, *options, "--", *command)
    return load("--live", "never")


def depths(*flags, path="depths"):
    compile_c(path, SOURCES / "depths.c", "-pthread", *flags or NO_FRAME_POINTERS)


@pytest.mark.parametrize("flags", ["-pie", "-static", "-fno-asynchronous-unwind-tables",
                                   "-fno-asynchronous-unwind-tables -gz"])
def test_signal_frames_callbacks_and_the_vdso(flags):
    compile_c("frames", SOURCES / "frames.c", *NO_FRAME_POINTERS, *flags.split())
    assert_shapes_of_frames(user_stacks(record("./frames", 0.25, options=["-F", 2000])))


def test_frame_pointers_serve_where_there_are_no_tables():
    compile_c("frames", SOURCES / "frames.c", "-fno-omit-frame-pointer", *NO_TABLES)
    assert_shapes_of_frames(user_stacks(record("./frames", 0.25, options=["-F", 2000])))


@pytest.mark.parametrize("flag", ["-pie", "-static"])
def test_musl_which_has_no_tables(flag):
    run("musl-gcc", "-O2", "-o", "frames", SOURCES / "frames.c", *NO_FRAME_POINTERS, flag)
    assert_shapes_of_frames(user_stacks(record("./frames", 0.25, options=["-F", 2000])))


def test_instructions_serve_where_there_are_no_frame_pointers_either():
    Path("middle.c").write_text("""
        void inner(void); volatile int sink;
        __attribute__((noipa)) static void lower(void) { inner(); sink++; }
        void upper(void) { lower(); sink++; }""")
    run("cc", "-O2", "-c", "-fomit-frame-pointer", *NO_TABLES, "middle.c")
    compile_c("mixed", """
        void upper(void); extern volatile int sink;
        void inner(void) { for (int i = 0; i < 50000000; i++) sink++; }
        int main(void) { upper(); return 0; }""", "-fno-omit-frame-pointer", "middle.o")
    assert {(ending, symbols[-4:]) for ending, symbols in user_stacks(record("./mixed"))
            if "inner" in symbols} == {("root", ("main", "upper", "lower", "inner"))}


def test_a_caller_is_never_skipped_in_code_that_nothing_explains():
    """The frame pointer in `lower` is still that of main(), and leads to the root."""
    Path("lower.s").write_text("""
        .globl lower; .type lower, @function
        lower: push %rbx; mov %rsp, %rbx; and $-64, %rsp; call inner; mov %rbx, %rsp; pop %rbx; ret
        .size lower, . - lower; .section .note.GNU-stack, "", @progbits\n""")
    compile_c("mixed", """
        void lower(void); volatile int sink;
        void inner(void) { for (int i = 0; i < 50000000; i++) sink++; }
        int main(void) { lower(); return 0; }""", "-fno-omit-frame-pointer", "lower.s")
    stacks = user_stacks(record("./mixed"))
    assert {stack for stack in stacks if "inner" in stack[1]} == {("no_rule", ("lower", "inner"))}
    (row,) = [row for row in report("stacks") if row["ending"] == "no_rule" and row["dso"]
              and row["dso"].endswith("/mixed")]
    assert "-fasynchronous-unwind-tables" in row["remedy"]


@pytest.mark.parametrize("flags, call_graph", [
    ("-fuse-ld=bfd", "auto"), ("-fuse-ld=gold", "auto"), ("-fuse-ld=lld", "auto"),
    ("-fuse-ld=mold", "auto"), ("-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt", "auto"),
    ("-fuse-ld=lld", "dwarf")])
def test_the_caller_of_a_plt_stub(flags, call_graph):
    compile_c("libtiny.so", "void tiny(void) {}", "-shared", "-fPIC")
    compile_c("calls", """
        void tiny(void);
        __attribute__((noipa)) void drive(long n) { while (n--) tiny(); }
        int main(int argc, char **argv) { drive(argc > 1 ? 100000 : 15000000); return 0; }
        """, "-fno-omit-frame-pointer", *flags.split(), "-Wl,--no-as-needed,-z,lazy",
              Path("libtiny.so").resolve())
    # With LD_BIND_NOT, each call takes the stub's slow half and the PLT's header.
    stacks = user_stacks(record("sh", "-c", "./calls; LD_BIND_NOT=1 ./calls lazily",
                                options=["-F", 4000, "--call-graph", call_graph]), "calls")
    inside = Counter({stack: count for stack, count in stacks.items()
                      if {"main", "drive", "tiny", "tiny@plt"} & set(stack[1])})
    assert inside.total() > 0.7 * stacks.total() > 30
    for ending, symbols in inside:
        if symbols[-1] != "main":
            assert ending == "root" and symbols[symbols.index("main") + 1] == "drive", symbols


@pytest.mark.parametrize("mode, root", [("small", "main"), ("thread", "in_thread")])
def test_deep_stacks_keep_their_frames(mode, root):
    depths()
    db = record("./depths", mode, 900, 100)
    deep = {(ending, symbols.count("small"), root in symbols)
            for ending, symbols in user_stacks(db) if "spin" in symbols}
    assert deep == {("root", 900, True)}
    longest = max(perf("script", "-F", "ip", "--max-stack", 2000).split("\n\n"), key=len)
    assert len(longest.split()) > 900


@pytest.mark.parametrize("call_graph, levels", [("auto", 1100), ("fp", 200)])
def test_a_stack_past_the_limit_says_so(call_graph, levels):
    depths("-fno-omit-frame-pointer")
    stacks = user_stacks(record("./depths", "small", levels, 100,
                                options=["--call-graph", call_graph]))
    assert {(ending, symbols[0]) for ending, symbols in stacks if "spin" in symbols} == {
        ("too_deep", "[truncated]")}


@pytest.mark.parametrize("flag, expected", [("-fomit-frame-pointer", "short_copy"),
                                            ("-fno-omit-frame-pointer", "root")])
def test_beyond_the_copy_only_frame_pointers_lead_on(flag, expected):
    depths(flag)
    stacks = user_stacks(record("./depths", "large", 40, 150))
    deep = [(ending, symbols) for ending, symbols in stacks if symbols[-2:] == ("large", "spin")]
    assert {expected} <= {ending for ending, _ in deep} <= {expected, "short_copy"}
    for ending, symbols in deep:
        assert (symbols[0], symbols.count("large")) == ("_start", 40) or ending != "root"


def test_go_stacks_have_their_frameless_leaves():
    Path("main.go").write_text("""package main
        var sink int
        //go:noinline
        func leaf(n int) int { return n*31 + 1 }
        //go:noinline
        func middle(n int) int { return leaf(n) + leaf(n+1) }
        //go:noinline
        func outer() { for i := 0; i < 30000000; i++ { sink += middle(i) } }
        func main() { outer() }""")
    run("go", "build", "-ldflags=-s -w", "-o", "server", "main.go")
    stacks = user_stacks(record("./server", options=["-F", 4000]))
    whole = ("runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle",
             "main.leaf")
    assert stacks["root", whole] > 20
    # The runtime preempts a goroutine by a signal, whose handler adds frames.
    assert all(symbols[:symbols.index("main.leaf") + 1] == whole
               for _, symbols in stacks if "main.leaf" in symbols)


def test_gos_scheduler_is_a_root_and_borrows_no_goroutines_frames():
    Path("main.go").write_text("""package main
        import "runtime"
        func main() { for i := 0; i < 2000000; i++ { runtime.Gosched() } }""")
    run("go", "build", "-o", "server", "main.go")
    assert {(ending, symbols[0]) for ending, symbols in user_stacks(record("./server"))
            if "runtime.goschedImpl" in symbols and "runtime.mcall" in symbols} == {
        ("root", "runtime.mcall")}


def test_short_processes_in_a_container():
    depths()
    script = "cp depths app; rm depths; for i in $(seq 12); do app/depths small 3 20; done"
    whole = endings_in(user_stacks(record(*contained(script))), "spin")
    assert set(whole) == {"root"} and whole["root"] > 150


@pytest.mark.parametrize("target", ["-p", "-G"])
def test_a_process_that_ran_before_and_across_rotations(cgroup, target):
    depths()
    with background(*cgroup.command("./depths", "thread", 5, 60000)) as busy:
        wait_for(lambda: len(os.listdir(f"/proc/{busy.pid}/task")) == 2)
        with background(CGREC, *PLAIN, target, busy.pid if target == "-p" else cgroup.path,
                        "--rotate", 0.3) as recorder:
            wait_for(lambda: len(list(Path().glob("perf.data.*Z"))) >= 3)
            used_ns = cgroup.usage_ns()
            wait_for(lambda: cgroup.usage_ns() > used_ns + 50e6)
            recorder.terminate()
            assert recorder.wait(60) == 0
    later = sorted(Path().glob("perf.data.*Z"))[2:]
    assert {ending for file in later for ending in endings(load(file, db=f"{file}.db"))} == {"root"}
    perf("script", file=later[-1])


def test_no_stack_memory_reaches_the_file():
    depths()
    db = record("./depths", "secret", 1, 150)
    assert set(endings_in(user_stacks(db), "secret")) == {"root"}
    assert SECRET not in Path("perf.data").read_bytes()
    assert not db.value('SELECT count(*) FROM stack_frames WHERE "offset" BETWEEN ?1 - 1 AND ?1',
                        int.from_bytes(SECRET, "little"))
    assert "_USER" not in perf("evlist", "-v")
    # The kernel's own chain does give it away, so the test can fail.
    record("./depths", "secret", 1, 50, options=["--call-graph", "fp"])
    assert SECRET in Path("perf.data").read_bytes()


def unwinder_of(recorder):
    return int(wait_for(lambda: run("pgrep", "-P", recorder.pid, "-x", "cgrec-unwind",
                                    status=None).stdout))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_the_childs_fate_costs_no_sample(cgroup, name):
    depths()
    shutil.copy("depths", "later")
    with recording(*PLAIN, "-G", cgroup.path) as recorder:
        first = unwinder_of(recorder)
        os.kill(first, getattr(signal, name))
        run(*cgroup.command("./depths", "small", 3, 300))
        wait_for(lambda: not Path(f"/proc/{first}").exists())
        run(*cgroup.command("./later", "small", 3, 100))
    db = load()
    assert " 0 lost" in recorder.messages and db.diagnostics()["unwinder_restarted"] == 1
    assert db.value("SELECT count(*) FROM samples WHERE symbol = 'spin' AND comm = 'depths'") > 270
    assert set(endings_in(user_stacks(db, "later"), "spin")) == {"root"}
    assert set(endings_in(user_stacks(db, "depths"), "spin")) <= (
        {"root"} if name == "SIGKILL" else {"root", "behind"})
    perf("report", "--stdio")


def test_files_are_parsed_without_privileges():
    depths()
    run("strace", "-ff", "-o", "trace", "-e", "trace=prctl,capset,openat,openat2,write", CGREC,
        *PLAIN, "--", "./depths", "small", 3, 50,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    parsers = [text for text in map(Path.read_text, Path().glob("trace.*"))
               if '"cgrec-parse"' in text]
    assert len(parsers) >= 2
    for text in parsers:
        before, after = text.split("PR_SET_SECCOMP")
        assert "effective=0, permitted=0" in before and "PR_SET_NO_NEW_PRIVS" in before
        assert "write(" not in before and "write(" in after and "open" not in after


def test_an_unwinder_that_is_behind_gives_up_depth_and_no_sample():
    depths()
    script = """./depths small 1000 100; sleep 0.2
                kill -STOP $PPID; taskset -c $0 ./depths small 1000 700; kill -CONT $PPID"""
    messages = cgrec(*PLAIN, "-F", 4000, "-m", "256M", "--", "sh", "-c", script,
                     min(os.sched_getaffinity(0))).stderr
    counts = endings(load(), "depths")
    assert "the unwinder fell behind" in messages and "raise -m" not in messages
    assert counts["behind"] > 100 and counts["root"] > 300 and sum(counts.values()) > 2800


@pytest.mark.slow
@pytest.mark.parametrize("levels, has_room", [(3, True), (900, False)])
def test_a_stalled_output_costs_depth_at_most(levels, has_room):
    """Nobody reads the pipe until the work is done. A ring holds a tenth of its samples."""
    depths()
    script = f"taskset -c {min(os.sched_getaffinity(0))} ./depths small {levels} 1500; touch done"
    with background(CGREC, *PLAIN, "-F", 2000, "--interval", 100, "-o", "-", "--", "sh", "-c",
                    script, stdout=subprocess.PIPE) as recorder:
        wait_for(Path("done").exists)
        Path("perf.data").write_bytes(recorder.stdout.buffer.read())
    counts = endings(load(), "depths")
    assert sum(counts.values()) > 2800
    assert counts["root"] > 300 and (counts.get("behind", 0) < 50) == has_room


@pytest.mark.parametrize("prefix, options, remedy", [
    ("", "-F 20000", "lower -F"),
    ("", "-m 128K", "raise -m"),
    ("", "-e page-faults/period=10/", "sample it with -F"),
    ("prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock", "", "raise 'ulimit -l'")])
def test_without_room_for_copies_it_follows_frame_pointers_and_says_so(prefix, options, remedy):
    depths("-fno-omit-frame-pointer")
    messages = run(*prefix.split(), CGREC, *PLAIN, *options.split(), "--", "./depths", "small", 3,
                   50).stderr
    db = load()
    assert "follow frame pointers" in messages and remedy in messages
    assert "stacks_by_frame_pointers" in db.diagnostics()
    assert any("main" in symbols and "spin" in symbols for _, symbols in user_stacks(db))


@pytest.mark.parametrize("name", ["python", "redis"])
def test_debians_programs_reach_their_root(name):
    run("sh", "-euc", recording_script(PROGRAMS[name], 4, f"{CGREC} {' '.join(PLAIN)}"))
    assert percent_whole(endings(load(), PROGRAMS[name].comm)) >= 97
    assert "reach" not in cganalyze("report", "callers", "--symbol", "*").stderr


@pytest.mark.parametrize("recorder", [(CGREC, *PLAIN, "--call-graph", "fp"),
                                      ("perf", "record", "-g", "-e", "cpu-clock", "-F", 999)],
                         ids=["cgrec", "perf"])
def test_chains_of_frame_pointers_say_how_they_end(recorder):
    # Linked statically, the C library's functions have names.
    depths("-fno-omit-frame-pointer", "-static", path="with")
    depths(*NO_FRAME_POINTERS, "-static", path="without")
    shutil.copy("with", "deep")
    run(*recorder, "-o", "perf.data", "--", "sh", "-c",
        "./with small 3 50; ./deep small 200 50; ./without small 3 200")
    db = load()
    assert {comm: set(endings_in(user_stacks(db, comm), "spin"))
            for comm in ("with", "deep", "without")} == {
        "with": {"root"}, "deep": {"too_deep"}, "without": {"frame_pointers"}}
    assert "report stacks" in cganalyze("report", "callers", "--symbol", "spin").stderr
    worst = report("stacks")[0]
    assert (worst["ending"], worst["dso"]) == ("frame_pointers", str(Path("without").resolve()))
    assert 10 < worst["complete_percent"] < 25 and "--call-graph auto" in worst["remedy"]


def test_the_report_has_each_cgroups_share_and_a_remedy_that_works(cgroup):
    good, bad = (cgroup / "good").create(), (cgroup / "bad").create()

    def rows_with(*flags):
        depths(*flags)
        with recording(*PLAIN, "-G", cgroup.path):
            run(*good.command("./depths", "small", 3, 100))
            run(*bad.command("./depths", "large", 40, 150))
        load()
        return report("stacks")

    rows = rows_with(*NO_FRAME_POINTERS)
    assert (rows[0]["cgroup"], rows[0]["ending"]) == (bad.path, "short_copy")
    assert rows[0]["dso"].endswith("/depths") and 10 < rows[0]["complete_percent"] < 35
    assert {row["complete_percent"] > 95 for row in rows if row["cgroup"] == good.path} == {True}
    assert "-fno-omit-frame-pointer" in rows[0]["remedy"]
    assert all(row["complete_percent"] > 95 for row in rows_with("-fno-omit-frame-pointer"))
