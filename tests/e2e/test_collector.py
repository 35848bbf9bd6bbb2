"""The executables and JIT maps that cgrec keeps, and the process that keeps them."""
import os
import re
import select
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.containers import SECRET, contained
from support.programs import CGREC, ROOT, WORKLOADS, cgrec, load, run
from support.shifter import library, shifter

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

ENCODER, HOTSPOT = WORKLOADS / "encoder", WORKLOADS / "hotspot"
RUN_SERVER = 'cp "$1" app/server; app/server 300'


def record(*words, **options):
    return cgrec("--no-counters", "-e", "cpu-clock", *words, **options)


def build(output, *flags, source=ROOT / "tests/workloads/encoder.c"):
    run("cc", "-O0", "-o", output, source, *flags)
    return Path(output).resolve()


def cached(home, program):
    id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    return home / ".debug/.build-id" / id[:2] / id[2:] / "elf"


def is_kept(home, program):
    return cached(home, program).exists()


def user_symbols(db, comm="server"):
    return dict(db.rows("SELECT symbol, count(*) FROM samples WHERE comm = ? AND ip > 0 "
                        "GROUP BY symbol", comm))


def assert_named(db):
    symbols = user_symbols(db)
    assert symbols["json_encode"] >= 200
    assert symbols.get(None, 0) <= 0.01 * sum(symbols.values())


def assert_program_named(db, at_least):
    """Among a few samples, one in a stripped ld.so or libc would be more than 1%."""
    symbols = db.column("""SELECT symbol FROM samples WHERE comm = 'server' AND ip > 0
                           AND coalesce(dso, '') NOT GLOB '*/l*.so.*'""")
    assert symbols.count("json_encode") >= at_least and None not in symbols


def test_a_program_that_only_its_container_had_is_named(home):
    command = contained(RUN_SERVER, ENCODER)
    build("app/server", "-Djson_encode=impostor")
    record("--", *command)

    assert_named(load("perf.data"))
    assert cached(home, ENCODER).read_bytes() == ENCODER.read_bytes()
    assert cached(home, ENCODER).stat().st_mode & 0o7777 == 0o600
    assert "json_encode" in run("perf", "report", "--stdio", "-s", "sym", "-g", "none").stdout


def test_its_copied_stacks_are_unwound():
    program = build("frames", "-O2", "-fomit-frame-pointer",
                    source=ROOT / "tests/workloads/frames.c")
    record("--call-graph", "dwarf", "-m", 2048, "--",
           *contained('cp "$1" app/server; app/server 0.5', program))
    program.unlink()
    db = load("perf.data")
    outermost = db.column("""
        SELECT (SELECT symbol FROM stack_frames f WHERE f.stack_id = s.stack_id
                ORDER BY depth DESC LIMIT 1) FROM samples s WHERE symbol = 'spin'""")
    assert len(outermost) > 100 and set(outermost) == {"_start"}


def test_a_program_without_a_build_id_is_named():
    command = contained(RUN_SERVER, build("plain", "-Wl,--build-id=none"))
    build("app/server", "-Djson_encode=impostor", "-Wl,--build-id=none")
    record("--", *command)
    Path("plain").unlink()
    assert_named(load("perf.data"))


def test_such_a_program_is_also_found_under_symfs_and_through_its_debug_link(home):
    Path("root").mkdir()
    program = build("root/server", "-Wl,--build-id=none")
    run("objcopy", "--only-keep-debug", program, "root/server.dbg")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=root/server.dbg", program)
    record("--", *contained(RUN_SERVER, program))
    shutil.rmtree(home / ".debug")
    assert_named(load("perf.data", "--symfs", "root"))


def test_a_program_that_ran_before_the_recording_and_was_deleted(cgroup):
    shutil.copy(ENCODER, "server")
    with subprocess.Popen(cgroup.command("./server", "60000")) as server:
        try:
            while Path(f"/proc/{server.pid}/comm").read_text() != "server\n":
                time.sleep(0.01)
            os.unlink("server")
            record("-G", cgroup.path, "--duration", 0.5)
        finally:
            server.kill()
    assert_program_named(load("perf.data"), at_least=10)


def test_a_deleted_library_takes_a_capability(home):
    plugin = library("lib.so", "plugin")
    command = ["sh", "-ec", 'cp "$0" gone.so; exec 3< gone.so; rm gone.so; '
               '"$1" load /proc/self/fd/3 300', plugin, shifter("host", "host")]
    result = run("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", CGREC,
                 "--no-counters", "-e", "cpu-clock", "--", *command)
    assert "CAP_CHECKPOINT_RESTORE" in result.stderr and not is_kept(home, plugin)
    record("--", *command)
    assert cached(home, plugin).read_bytes() == plugin.read_bytes()


def test_a_child_keeps_what_it_inherited():
    record("--", *contained('cp "$1" app/server; app/server 300 fork | cat', ENCODER))
    assert_named(load("perf.data"))


def test_a_command_too_short_to_be_caught_is_found_through_its_shell():
    record("-F", 5000, "--", *contained('cp "$1" app/server; app/server 4; sleep 1', ENCODER))
    assert_program_named(load("perf.data"), at_least=3)


def test_a_probe_is_found_through_its_cgroup(cgroup):
    """The collector is held up until the probe has gone."""
    hold_up = 'pid=$(pgrep -P $PPID -x cgrec-collect); kill -STOP $pid; "$@"; kill -CONT $pid'
    init = cgroup.command("unshare", "--mount", "sh", "-ec",
                          'mount -t tmpfs app app; cp "$0" app/server; echo; read end', ENCODER)
    Path("app").mkdir()
    with subprocess.Popen(init, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        container.stdout.readline()
        record("-F", 5000, "--", "sh", "-c", hold_up, "sh", *cgroup.command(
            "nsenter", "--mount", "--target", container.pid, Path("app/server").resolve(), 10))
    assert_program_named(load("perf.data"), at_least=3)


def test_a_library_that_is_only_in_call_chains_is_kept():
    Path("relay.c").write_text("void relay(void (*work)(void)) { work(); }")
    Path("main.c").write_text("""
        void relay(void (*)(void));
        static void work(void) { for (volatile int i = 0; i < 50000000; i++); }
        int main(void) { relay(work); }""")
    relay = build("librelay.so", "-shared", "-fPIC", source="relay.c")
    build("server", "-L.", "-lrelay", source="main.c")
    record("--", *contained("mv librelay.so app; LD_LIBRARY_PATH=$PWD/app ./server; sleep 0.5"))
    assert not relay.exists()
    assert load("perf.data").column("SELECT DISTINCT symbol FROM stack_frames "
                                    "WHERE dso GLOB '*librelay.so' AND depth > 0") == ["relay"]


def test_a_program_that_is_not_sampled_is_not_kept(home, cgroup):
    idle = contained('cp "$(command -v cat)" app/idle; exec app/idle')
    with subprocess.Popen(cgroup.command(*idle), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as container:
        container.stdin.write(b"\n")
        container.stdout.readline()
        record("-G", cgroup.path, "--", *cgroup.command(*contained(RUN_SERVER, ENCODER)))
    assert is_kept(home, ENCODER) and not is_kept(home, shutil.which("cat"))


def test_a_file_is_kept_once_and_a_damaged_copy_is_replaced(home):
    def entries():
        return {path: path.stat().st_ino for path in home.rglob("elf")
                if path.parent.name == cached(home, ENCODER).resolve().parent.name}

    twice = contained('cp "$1" app/server; cp "$1" app/twin; app/server 150; app/twin 150', ENCODER)
    record("--", *twice)
    first = entries()
    assert len(first) == 1
    record("--", *twice)
    assert entries() == first

    cached(home, ENCODER).write_bytes(b"")
    record("--", *twice)
    assert cached(home, ENCODER).read_bytes() == ENCODER.read_bytes()


def test_the_kernel_is_kept_as_perf_keeps_it(home, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(home / "ours"))
    record("--", "true")
    kernel_id = run("perf", "buildid-list", "--kernel").stdout.strip()
    kallsyms = home / "ours/.build-id" / kernel_id[:2] / kernel_id[2:] / "kallsyms"

    def core_symbols(path):
        return [line for line in path.read_text().splitlines() if "\t" not in line]

    assert core_symbols(kallsyms) == core_symbols(Path("/proc/kallsyms"))
    (vdso,) = home.glob("ours/[[]vdso]/*/vdso")
    assert f"Build ID: {vdso.parent.name}" in run("readelf", "-n", vdso).stdout
    noted = f"path\0[vdso]\0build_id\0{vdso.parent.name}\0"
    assert noted.encode() in Path("perf.data").read_bytes()

    before = kallsyms.stat().st_ino
    kallsyms.with_name("modules").write_text("unloaded_since 4096 0xffffffffc0000000\n")
    record("--", "true")
    assert kallsyms.stat().st_ino != before


def test_no_keep_files_leaves_the_cache_alone(home):
    record("--no-keep-files", "--", *contained(RUN_SERVER, ENCODER))
    assert list(home.iterdir()) == []
    assert user_symbols(load("perf.data"))[None] >= 200


def test_a_cache_that_cannot_be_written_costs_only_names(home):
    (home / ".debug").touch()
    assert "cannot keep" in record("--", *contained(RUN_SERVER, ENCODER)).stderr
    db = load("perf.data")
    assert user_symbols(db)[None] >= 200
    assert db.diagnostics()["files_not_kept"] >= 1


def test_a_name_with_dots_stays_within_the_cache(home):
    record("--", "/usr/bin/python3", "-c", f"""if True:
        import os
        fd = os.memfd_create("x/../../../escaped/..")
        os.write(fd, open("{ENCODER}", "rb").read())
        os.execv(f"/proc/self/fd/{{fd}}", ["server", "300"])""")
    assert [path.name for path in home.iterdir()] == [".debug"]
    assert cached(home, ENCODER).resolve().relative_to(home / ".debug").parts[0] == "[cgrec]"
    assert cached(home, ENCODER).read_bytes() == ENCODER.read_bytes()


def test_a_fifo_at_the_hosts_path_is_not_opened():
    command = contained(RUN_SERVER, ENCODER)
    os.mkfifo("app/server")
    with subprocess.Popen(["sh", "-c", "echo > app/server"]) as writer:
        record("--", *command)
        still_waiting = writer.poll() is None
        writer.kill()
    assert still_waiting
    assert_named(load("perf.data"))


def with_own_tmp(script):
    """The build may lie under /tmp, so the program is copied first."""
    return contained(f'cp "$1" app/server; cd app; mount -t tmpfs tmp /tmp; {script}', HOTSPOT)


@pytest.mark.parametrize("mode", ["append", "rewrite"])
def test_jit_maps_are_followed_into_a_container(mode):
    record("--", *with_own_tmp(f"exec ./server {mode} 200 parse 'LazyCompile:*render a.js:7'"))
    symbols = user_symbols(load("perf.data"))
    assert symbols["parse"] >= 100 and symbols["LazyCompile:*render a.js:7"] >= 100
    assert symbols.get(None, 0) <= 0.01 * sum(symbols.values())


def test_each_rotated_file_has_the_jit_map():
    record("--rotate", 1, "-o", "series.data", "--", *with_own_tmp("./server append 1300 parse"))
    counts = [user_symbols(load(file)) for file in Path().glob("series*")]
    assert sum("parse" in symbols for symbols in counts) >= 2
    assert sum(symbols.get(None, 0) for symbols in counts) <= 13


@pytest.mark.parametrize("setup, refusals", [
    ("mkfifo $map", 0),
    ("ln -s $OUTSIDE $map", 0),
    ("ln -s ../..$OUTSIDE $map", 0),
    (f"(until grep -q rwx /proc/$inner/maps; do :; done; "
     f"echo 'root:{SECRET}:19000' > $map) &", 0),
    ("echo $line > $map; chown 1234 $map", 1),
    ("echo $line > $map; touch -d '1 hour ago' $map", 1),
])
def test_what_is_not_the_processes_jit_map_is_left(setup, refusals, monkeypatch):
    line = f"0 7fffffffffff {SECRET}"
    Path("outside").write_text(line + "\n")
    monkeypatch.setenv("OUTSIDE", str(Path("outside").resolve()))
    monkeypatch.setenv("SETUP", "read inner _ </proc/self/stat; "
                                f"line='{line}' map=/tmp/perf-1.map; {setup}")
    record("--", *with_own_tmp('eval "$SETUP"; exec ./server silent 250 parse'))

    assert SECRET.encode() not in Path("perf.data").read_bytes()
    diagnostics = load("perf.data").diagnostics()
    assert "collector_failed" not in diagnostics
    assert diagnostics.get("jit_maps_refused", 0) == refusals


@contextmanager
def recording(script):
    """Yields cgrec and a pidfd of its collector. The script runs when cgrec's input is closed."""
    command = [CGREC, "--no-counters", "--", *contained(f"echo; cat; {script}", ENCODER)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as recorder:
        recorder.stdout.readline()
        children = run("pgrep", "-P", recorder.pid, "-x", "cgrec-collect").stdout
        collector = os.pidfd_open(int(children))
        yield recorder, collector
    assert select.select([collector], [], [], 10)[0], "the collector outlived cgrec"
    os.close(collector)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_collector_that_dies_or_hangs_costs_no_samples(blow):
    with recording('"$1" 300') as (recorder, collector):
        signal.pidfd_send_signal(collector, blow)
    assert recorder.returncode == 0
    db = load("perf.data")
    assert user_symbols(db, "encoder")["json_encode"] >= 200
    assert db.diagnostics()["collector_failed"] == 1
    assert db.rows("SELECT complete, lost_records FROM recordings") == [(1, 0)]


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM])
def test_the_collector_finishes_its_work_although_told_to_stop(blow):
    with recording(RUN_SERVER) as (_, collector):
        signal.pidfd_send_signal(collector, blow)
    assert_named(load("perf.data"))


def test_the_collector_ends_with_a_killed_recorder():
    with recording("true") as (recorder, collector):
        signal.pidfd_send_signal(collector, signal.SIGSTOP)
        recorder.kill()
