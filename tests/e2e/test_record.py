"""cgrec's targets, events and output forms, checked against perf and the kernel's own figures."""
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from support.programs import CGANALYZE, CGREC, WORKLOADS, Database, cganalyze, cgrec, load, run
from support.recording import (ACT, WITH_TRACEFS, alone_on, background, perf,
                               perf_samples_by_cgroup, recording, samples_by_cgroup, share_in,
                               wait_for, while_it_runs)
from support.steal import watch_steal

pytestmark = pytest.mark.privileged
PLAIN = ["--no-counters", "--no-keep-files"]


@pytest.mark.parametrize("form", ["", "-z", "-o -", "-z -o -"])
def test_perf_agrees_in_every_form(cgroup, form):
    tenants = cgroup / "tenants"
    result = cgrec("-a", "-F", 4000, *form.split(), "--", WORKLOADS / "tenants", tenants.dir, 20, 2,
                   text=False)
    if "-o" in form:
        Path("perf.data").write_bytes(result.stdout)
    db = load("perf.data")
    samples = samples_by_cgroup(db)

    assert samples == perf_samples_by_cgroup()
    assert db.value("SELECT complete FROM recordings")
    sources = dict(db.rows("SELECT path, source FROM cgroups"))
    assert sources[cgroup.path] == "handle"
    for tenant in (f"{tenants.path}/tenant-{i}.scope" for i in range(20)):
        assert sources[tenant] == "event"
    assert share_in(db, "work_*", f"{tenants.path}/*") > 0.5
    summary = result.stderr.decode().splitlines()[-1]
    assert re.fullmatch(rf"cgrec: {sum(samples.values())} samples, \d+ cgroups, \d+ lost.*, "
                        r"[\d.]+ MB in .*", summary)


def test_the_clock_of_a_busy_cgroup_is_what_the_kernel_bills(cgroup):
    cpu = max(os.sched_getaffinity(0))
    stolen_ns = watch_steal(cpu)
    cgrec("-a", "--interval", 300, "--", *alone_on(cpu), ACT, "enter", cgroup.dir, "spin", 1500)
    counted = load("perf.data").value(
        "SELECT sum(value) FROM counts WHERE event = 'cpu-clock' AND cgroup = ?", cgroup.path)

    assert 0.98 * cgroup.usage_ns() < counted < 1.02 * cgroup.usage_ns() + stolen_ns()


def test_a_command_is_followed_into_its_children_and_no_further(cgroup):
    with background(ACT, "spin", 60000) as stranger:
        cgrec(*PLAIN, "--", *cgroup.command("sh", "-c", f"{ACT} spin 300; true"))
    db = load("perf.data")

    assert share_in(db, "spin", cgroup.path) > 0.5
    assert set(db.column("SELECT comm FROM samples")) <= {"sh", "act"}
    assert not re.search(rf"\b{stranger.pid}[:/]", side_band())


def side_band():
    return perf("script", "--show-task-events", "--show-mmap-events", "-F", "comm", "-G")


def test_running_processes_are_recorded_until_they_end(cgroup, stolen_ns):
    with background(ACT, "enter", cgroup.dir, "ready", "up", "spin", 60000) as target:
        wait_for(Path("up").exists)
        with recording(*PLAIN, "-p", f"{target.pid}, {target.pid},") as recorder:
            before = cgroup.usage_ns()
            wait_for(lambda: cgroup.usage_ns() - before > 300e6)
            target.kill()
            assert recorder.wait(60) == 0
    db = load("perf.data")

    assert db.rows("SELECT DISTINCT pid, comm FROM samples") == [(target.pid, "act")]
    assert share_in(db, "spin", cgroup.path) > 0.9
    assert db.value("SELECT sum(period) FROM samples") < 1.5 * cgroup.usage_ns() + stolen_ns()


def test_threads_that_were_there_keep_their_names(cgroup):
    script = """if True:
        import ctypes, threading
        def spin():
            ctypes.CDLL(None).prctl(15, b"a) R 1 (b")
            open("up", "w")
            while True: pass
        threading.Thread(target=spin).start()"""
    with background(*cgroup.command(sys.executable, "-c", script)) as target:
        wait_for(Path("up").exists)
        cgrec(*PLAIN, "-a", *while_it_runs(cgroup))
    rows = load("perf.data").rows("""SELECT DISTINCT comm, dso IS NULL FROM samples
                                     WHERE pid = ? AND tid != pid""", target.pid)

    assert rows == [("a) R 1 (b", False)]


def test_cgroups_take_in_descendants_once_and_tell_of_no_stranger(cgroup, stolen_ns):
    chosen, sibling = (cgroup / "a").create(), (cgroup / "ab").create()
    inner = (chosen / "inner").create()
    with background(ACT, "enter", sibling.dir, "spin", 60000) as stranger:
        # It has made its mappings before it moves in, and is gone when cgrec first hears of it.
        cgrec(*PLAIN, "-G", f"{inner.dir}/, {chosen.path[1:]},{chosen.path}//", "-F", 4000, "--",
              "sh", "-c", f"for i in $(seq 20); do {ACT} enter {inner.dir} spin 15; done")
    db = load("perf.data")

    assert list(samples_by_cgroup(db)) == [inner.path]
    assert db.value("SELECT sum(period) FROM samples") < 1.5 * inner.usage_ns() + stolen_ns()
    assert db.value("SELECT avg(comm = 'act') FROM samples WHERE pid > 0") == 1
    assert share_in(db, "spin", inner.path) > 0.7
    assert db.value("SELECT count(*) FROM cgroups WHERE recorded_path = ?", sibling.path) == 1
    assert not re.search(rf"\b{stranger.pid}[:/]", side_band())


def test_a_child_of_an_unsampled_parent_has_its_mappings(cgroup):
    cgrec(*PLAIN, "-G", cgroup.path, "--", WORKLOADS / "short_lives", cgroup.dir, 4, 100)

    assert share_in(load("perf.data"), "spin", f"{cgroup.path}/job-3") > 0.5
    assert "spin" in perf("script", "-F", "ip,sym", "-G")


def test_cpus_narrow_the_samples():
    cpu = max(os.sched_getaffinity(0))
    result = cgrec(*PLAIN, "-C", f"{cpu},8000", "--", ACT, "pin", cpu, "spin", 100)

    assert load("perf.data").column("SELECT DISTINCT cpu FROM samples") == [cpu]
    assert "1 of the CPUs of -C are offline" in result.stderr


def test_the_kernel_and_its_bpf_programs_are_described():
    cgrec("-a", "--", ACT, "fault", 20000)
    text = next(line.split()[0] for line in open("/proc/kallsyms") if line.endswith(" _text\n"))
    build_id = run("perf", "buildid-list", "-k").stdout.strip()
    dump = perf("report", "-D")

    assert re.search(rf"@ 0x{text} <{build_id}>\]: r-xp \[kernel.kallsyms\]_text", dump)
    assert re.search(r"PERF_RECORD_KSYMBOL .* name bpf_prog_[0-9a-f]{16}_\w+", dump)


def test_a_fixed_period_and_an_events_own_terms():
    cgrec(*PLAIN, "-c", 100, "-e", "faults:u", "-e", " Minor-Faults/period=1000,name=rare/ ,",
          "--", ACT, "pin", min(os.sched_getaffinity(0)), "fault", 20000)
    rows = load("perf.data").rows("""SELECT event, min(period), max(period), count(*)
                                     FROM samples GROUP BY 1 ORDER BY 1""")

    assert rows == [("faults:u", 100, 100, pytest.approx(200, abs=3)),
                    ("rare", 1000, 1000, pytest.approx(20, abs=1))]


def test_a_leader_samples_for_its_group():
    cgrec(*PLAIN, "-e", "{cpu-clock,page-faults}:S", "--", ACT, "pin", min(os.sched_getaffinity(0)),
          "fault", 20000, "spin", 200)

    assert perf("evlist", "-g").splitlines()[0] == "{cpu-clock,page-faults}"
    assert load("perf.data").value("SELECT sum(period) FROM samples WHERE event = 'page-faults'") \
        == pytest.approx(20000, abs=500)


@pytest.mark.parametrize("form", ["", "-z -o -"])
def test_tracepoints_come_with_their_formats(cgroup, form):
    made = cgroup / "made"
    result = run(*WITH_TRACEFS, CGREC, *PLAIN, *form.split(), "-e", "cgroup:cgroup_??dir", "-e",
                 "sched:sched_process_exec", "--", "sh", "-c", 'mkdir "$0"; rmdir "$0"', made.dir,
                 text=False)
    if form:
        Path("perf.data").write_bytes(result.stdout)

    assert re.findall(r"cgroup:(\w+): .* path=(.*)", perf("script")) == [
        ("cgroup_mkdir", made.path), ("cgroup_rmdir", made.path)]
    assert load("perf.data").column("SELECT value FROM trace_fields WHERE name = 'path'") == [
        made.path] * 2


def test_a_missing_tracefs_is_explained():
    result = run("unshare", "-m", "sh", "-c", 'umount -a -l -t tracefs,debugfs; exec "$@"', "-",
                 CGREC, "-e", "sched:sched_switch", "--", "true", status=1)
    assert "mount -t tracefs" in result.stderr


def test_dwarf_stacks_are_unwound_by_perf_too(cgroup):
    cgrec(*PLAIN, "--call-graph", "dwarf,4096", "-g", "--", ACT, "enter", cgroup.dir, "spin", 300)

    assert re.search(r"spin\s+\w+ take_step\s+\w+ main|spin\s+\w+ main",
                     perf("script", "-F", "ip,sym", "--no-inline"))
    assert share_in(load("perf.data"), "_start", cgroup.path) > 0.9


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_the_commands_status_is_passed_on(script, status):
    cgrec(*PLAIN, "sh", "-c", script, status=status)
    assert load("perf.data").value("SELECT complete FROM recordings")


def test_the_command_inherits_nothing():
    script = ["sh", "-c", "nice; ulimit -Sn; ls /proc/$$/fd; exec grep ^Sig[BI] /proc/self/status"]
    limited = ["prlimit", "--nofile=100:"]

    assert run(*limited, CGREC, "-a", "--", *script).stdout == run(*limited, *script).stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_and_the_command(stop):
    with background(CGREC, *PLAIN, "-a", "--", "sleep", 600,
                    preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as recorder:
        wait_for(Path("perf.data").exists)
        assert os.getpriority(os.PRIO_PROCESS, recorder.pid) == -20
        recorder.send_signal(stop)
        assert recorder.wait(60) == 128 + stop
    assert load("perf.data").value("SELECT complete FROM recordings")


def test_a_duration_cuts_the_command_short():
    before = time.time_ns()
    cgrec(*PLAIN, "-a", "--duration", 0.25, "--", "sleep", 600)
    (start, duration), = load("perf.data").rows("SELECT start_unix_ns, duration_ns FROM recordings")

    assert before < start < start + 250 * 10**6 <= start + duration < time.time_ns()


def test_a_pipe_holds_only_the_recording():
    result = cgrec(*PLAIN, "-o", "-", "--", "sh", "-c", "echo chat$0", "ter", text=False)

    assert b"chatter" in result.stderr and b"chatter" not in result.stdout
    assert load("-", input=result.stdout, text=False).value("SELECT complete FROM recordings")


@pytest.mark.parametrize("form", ["", "-z"])
def test_a_pipe_is_loaded_while_it_is_recorded(cgroup, form):
    run("bash", "-o", "pipefail", "-c", '"${@:2}" | "$1" load -', "-", CGANALYZE, CGREC, "-a",
        *form.split(), "-o", "-", "--", ACT, "enter", cgroup.dir, "spin", 300)
    db = Database()

    assert db.value("SELECT complete FROM recordings")
    assert share_in(db, "spin", cgroup.path) > 0.5
    assert db.value("SELECT count(*) FROM counts WHERE cgroup = ?", cgroup.path)


def test_reports_say_when_counts_cover_more_than_the_samples():
    for target, is_wider in ([], True), (["-a"], False):
        cgrec(*target, "--", ACT, "spin", 20)
        load()
        assert ("counts cover whole cgroups" in cganalyze("report").stderr) == is_wider
