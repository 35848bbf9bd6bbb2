"""cgrec on a bad day: killed, starved, confined, and short of disk or descriptors."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.programs import CGREC, cgrec, load, run
from support.recording import (ACT, WITH_TRACEFS, background, perf, perf_samples_by_cgroup,
                               recording, samples_by_cgroup, share_in, wait_for, while_it_runs)

pytestmark = pytest.mark.privileged
PLAIN = ["--no-counters", "--no-keep-files"]


def recorded_paths(db, below):
    return set(db.column("SELECT recorded_path FROM cgroups WHERE recorded_path GLOB ?",
                         f"{below.path}/*"))


def come_and_go(parent, names):
    for name in names:
        (parent / name).create().dir.rmdir()
    return {(parent / name).path for name in names}


def test_cgroups_of_strangers_are_named_without_all_cpus(cgroup):
    with background("sleep", 600) as target, recording(*PLAIN, "-p", target.pid):
        made = come_and_go(cgroup, ["a", "b"])
    assert recorded_paths(load("perf.data"), cgroup) == made


def test_creation_and_removal_are_dated_whoever_does_it(cgroup):
    with background("sleep", 600) as target, recording(*PLAIN, "-p", target.pid):
        before = time.monotonic_ns()
        made = (cgroup / "made").create()
        between = time.monotonic_ns()
        made.dir.rmdir()
        after = time.monotonic_ns()
    (created, removed), = load("perf.data").rows(
        """SELECT start_clock_ns + created_ns, start_clock_ns + removed_ns
           FROM cgroups JOIN recordings USING (recording_id) WHERE path = ?""", made.path)

    assert before < created < between < removed < after


def test_without_a_mounted_hierarchy_new_cgroups_are_still_named(cgroup):
    prefix = ["unshare", "-m", "sh", "-c", 'umount -a -l -t cgroup,cgroup2; exec "$@"', "-"]
    with recording(*PLAIN, "-a", prefix=prefix) as recorder:
        made = come_and_go(cgroup, ["new"])
    db = load("perf.data")

    assert recorded_paths(db, cgroup) == made
    assert "no_hierarchy" in db.diagnostics() and "mount -t cgroup" in recorder.messages


def test_cgroups_that_come_and_go_during_the_walk_hide_none(cgroup):
    lasting = {(cgroup / f"lasting/{i}").create().path for i in range(300)}
    churn = 'while mkdir -p "$0"/1/a "$0"/2/a; do rmdir "$0"/?/a "$0"/?; done'
    with background("sh", "-c", churn, cgroup.dir / "lasting/150", start_new_session=True) as shell:
        cgrec(*PLAIN, "-a", "true")
        os.killpg(shell.pid, signal.SIGKILL)
    assert recorded_paths(load("perf.data"), cgroup) >= lasting


def test_names_and_mappings_return_after_a_loss(cgroup):
    late, cpu = cgroup / "late", min(os.sched_getaffinity(0))
    flood = 'for i in $(seq 20000); do echo x > /proc/self/comm; done; mkdir "$0"'
    with recording(*PLAIN, "-a", "-m", 1, "--interval", 50) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        run("taskset", "-c", cpu, "sh", "-c", flood, late.dir)
        with background("taskset", "-c", cpu, ACT, "enter", late.dir, "ready", "up", "idle", 1000,
                        "spin", 60000):
            wait_for(Path("up").exists)
            recorder.send_signal(signal.SIGCONT)
            run("taskset", "-c", cpu, "true")
            wait_for(lambda: late.usage_ns() > 500e6)
    db = load("--live", "never", "perf.data")
    lost = int(re.search(r"(\d+) lost \(raise -m", recorder.messages)[1])

    assert db.value("SELECT lost_records FROM recordings") == lost > 5000
    assert share_in(db, "spin", late.path) > 0.5


@pytest.mark.parametrize("how", ["exec", ""])
def test_a_program_whose_start_was_lost_is_named_although_no_record_follows(cgroup, how):
    script = f"""kill -STOP $PPID; for i in $(seq 20000); do echo x > /proc/self/comm; done
        {how} {ACT} ready up idle 500 enter {cgroup.dir} spin 300; exit"""
    with background(CGREC, *PLAIN, "--interval", 50, "--", "taskset", "-c",
                    min(os.sched_getaffinity(0)), "sh", "-c", script) as recorder:
        wait_for(Path("up").exists)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(60) == 0

    assert share_in(load("perf.data"), "spin", cgroup.path) > 0.5


def test_a_loss_at_the_very_end_is_counted():
    script = f"kill -STOP $PPID; {ACT} fault 5000; kill -CONT $PPID"
    cgrec(*PLAIN, "-e", "faults:u", "-c", 1, "-m", 1, "--", "sh", "-c", script)
    db = load("perf.data")
    kept, lost = db.value("SELECT count(*) FROM samples"), db.value(
        "SELECT lost_records FROM recordings")

    assert kept < 1000 and 5000 < kept + lost < 6000


def in_namespace(top, *prefix):
    """As in a container: `top` is the root of the cgroup namespace and of the only mount."""
    kind = "cgroup2" if (top.dir / "cgroup.controllers").exists() else "cgroup -o perf_event"
    Path("mount").mkdir()
    script = f'umount -a -l -t cgroup,cgroup2; mount -t {kind} none mount && exec "$@"'
    return top.command("unshare", "-Cm", "sh", "-c", script, "-", *prefix)


def test_a_namespace_records_paths_from_the_true_root(cgroup):
    top, outside = (cgroup / "top").create(), (cgroup / "outside").create()
    old = (top / "old").create()
    with recording(*PLAIN, "-G", "/old", prefix=in_namespace(top)):
        made = come_and_go(top, ["new"]) | come_and_go(outside, ["new"])
        run(*old.command(ACT, "spin", 100))
    db = load("perf.data")

    assert recorded_paths(db, cgroup) == {top.path, outside.path, old.path, *made}
    assert list(samples_by_cgroup(db)) == [old.path]
    assert db.value("SELECT source FROM cgroups WHERE path = ?", old.path) == "handle"


def test_a_namespace_without_handles_keeps_to_its_own_root(cgroup):
    top = (cgroup / "top").create()
    (top / "old").create()
    prefix = in_namespace(top, "setpriv", "--bounding-set=-dac_read_search")
    with recording(*PLAIN, "-a", prefix=prefix) as recorder:
        (top / "new").create()
        (cgroup / "outside").create()
    db = load("--live", "never", "perf.data")

    assert set(db.column("SELECT recorded_path FROM cgroups")) - {None} == {"/", "/old", "/new"}
    assert "cgroups_out_of_sight" in db.diagnostics() and "subtree" in recorder.messages


@pytest.mark.parametrize("extra", ["", "-z -e sched:sched_process_exec"])
def test_a_killed_recorder_leaves_all_but_the_last_interval(cgroup, extra):
    with recording("-a", "-e", "cpu-clock/name=mine/", *extra.split(), "--interval", 50,
                   prefix=WITH_TRACEFS) as recorder:
        run(ACT, "enter", cgroup.dir, "spin", 300)
        for _ in range(3):
            size = os.path.getsize("perf.data")
            wait_for(lambda: os.path.getsize("perf.data") > size)
            run("sleep", 0.05)
        recorder.kill()
    db = load("--live", "never", "perf.data")

    assert not db.value("SELECT complete FROM recordings")
    assert db.column("SELECT DISTINCT event FROM samples WHERE cgroup = ?", cgroup.path) == ["mine"]
    assert db.value("SELECT sum(value) FROM counts WHERE event = 'cpu-clock' AND cgroup = ?",
                    cgroup.path) > 0.9 * cgroup.usage_ns()
    if extra:
        assert str(ACT) in db.column("SELECT value FROM trace_fields WHERE name = 'filename'")
    else:
        assert perf_samples_by_cgroup()[cgroup.path] == samples_by_cgroup(db)[cgroup.path]


def test_a_full_disk_ends_the_recording_and_spares_what_is_written(cgroup):
    Path("disk").mkdir()
    script = 'mount -t tmpfs -o size=1m none disk; "$@"; status=$?; cp disk/* .; exit $status'
    result = run("unshare", "-m", "sh", "-c", script, "-", CGREC, "-o", "disk/perf.data",
                 "-F", 5000, "--interval", 20, "--", ACT, "enter", cgroup.dir, "spin", 600000,
                 status=1)
    db = load("perf.data")

    assert "No space left on device" in result.stderr
    assert not db.value("SELECT complete FROM recordings")
    assert samples_by_cgroup(db)[cgroup.path] >= perf_samples_by_cgroup()[cgroup.path] > 1000
    assert db.value("SELECT count(*) FROM counts WHERE cgroup = ?", cgroup.path)


def test_a_closed_pipe_ends_the_recording():
    with background(CGREC, *PLAIN, "-a", "-o", "-", "--interval", 20,
                    stdout=subprocess.PIPE) as recorder:
        recorder.stdout.close()
        assert recorder.wait(60) == 1
        assert "Broken pipe" in recorder.stderr.read()


def test_a_soft_descriptor_limit_is_raised_and_a_hard_one_explained():
    events = ["-a", "-e", ",".join(["faults"] * 40), *PLAIN, "true"]

    assert "ulimit -n" in run("prlimit", "--nofile=32", CGREC, *events, status=1).stderr
    assert not os.listdir()
    run("prlimit", "--nofile=32:", CGREC, *events)


def test_the_fewest_descriptors_that_do_for_the_events_do_for_the_names(cgroup):
    def starts_with(limit):
        return not run("prlimit", f"--nofile={limit}", CGREC, *PLAIN, "-a", *while_it_runs(cgroup),
                       status=None).returncode

    with background(ACT, "enter", cgroup.dir, "ready", "up", "spin", 60000):
        wait_for(Path("up").exists)
        assert any(starts_with(limit) for limit in range(16, 10000))
    db = load("--live", "never", "perf.data")

    assert share_in(db, "spin", cgroup.path) > 0.5
    assert "kernel_addresses_hidden" not in db.diagnostics()


def test_rings_give_way_to_the_lock_limit_unless_their_size_was_asked_for():
    limited = ["prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock", CGREC, *PLAIN]
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text())

    assert "ulimit -l" in run(*limited, "-m", f"{4 * allowance}K", "true", status=1).stderr
    run(*limited[:1], f"--memlock={os.cpu_count() << 20}", *limited[2:], "-F", 20000, "true")


def test_another_pid_namespace_lends_no_mappings():
    with recording(*PLAIN, "-a", "--duration", 1, prefix=["unshare", "-pf", "--mount-proc"]) as r:
        while r.poll() is None:
            run("true")
    assert "pid namespace" in r.messages
    assert not re.search("MMAP2 0/", perf("script", "--show-mmap-events", "-F", "comm", "-G"))
