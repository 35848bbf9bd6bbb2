"""cgrec --rotate and --keep."""
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.always_on import footprint, record_churn, series
from support.elf import Elf
from support.programs import CGREC, WORKLOADS, cgrec, load, run
from support.recording import (ACT, background, perf, perf_samples_by_cgroup, recording,
                               samples_by_cgroup, wait_for)

pytestmark = pytest.mark.privileged
PLAIN = ["--no-counters", "--no-keep-files"]


def load_each():
    return [load("--live", "never", "--strict", file, db=f"{i}.db")
            for i, file in enumerate(series())]


@pytest.mark.parametrize("target", ["-a", "-G", ""])
def test_each_file_stands_alone_and_all_add_up(cgroup, target, stolen_ns):
    words = {"-a": ["-a"], "-G": ["-G", cgroup.path], "": []}[target]
    result = cgrec(*words, "--rotate", 0.2, "--", WORKLOADS / "short_lives", cgroup.dir, 24, 50)
    billed = sum(int(line.split()[1]) for line in result.stdout.splitlines())
    files = load_each()
    jobs = f"{cgroup.path}/job-*"

    assert len(files) >= 3 and f" {len(files)} files" in result.stderr
    for db, file in zip(files, series()):
        if samples := samples_by_cgroup(db):
            assert samples == perf_samples_by_cgroup(file)
        else:  # No job ran in its time, and perf report complains of such a file.
            assert perf("script", file=file) == ""
        assert not db.rows("SELECT * FROM counts WHERE cgroup IS NULL")
        assert not db.rows("SELECT * FROM samples WHERE cgroup IS NULL")
        assert not db.rows("""SELECT * FROM samples WHERE cgroup GLOB ? AND pid > 0 AND tid > 0
                              AND (comm IS NOT 'short_lives' OR ip > 0 AND dso IS NULL)""", jobs)
    spans = [db.rows("SELECT start_clock_ns, start_clock_ns + duration_ns FROM recordings")[0]
             for db in files]
    assert [end for _, end in spans[:-1]] == [start for start, _ in spans[1:]]
    counted = sum(db.value("""SELECT total(value) FROM counts
                              WHERE event = 'cpu-clock' AND cgroup GLOB ?""", jobs) for db in files)
    assert 0.9 * billed <= counted <= 1.1 * billed + stolen_ns()


def test_no_sample_is_lost_or_doubled_at_a_seam():
    def faults():
        return [address for db in load_each() for address in db.rows(
            "SELECT time_ns + start_clock_ns FROM samples, recordings WHERE symbol = 'fault' "
            "OR symbol = 'take_step' OR symbol = 'main'")]

    cgrec(*PLAIN, "-e", "faults:u", "-c", 1, "-m", "32M", "--call-graph", "none", "--rotate", 0.1,
          "--", ACT, "repeat", 200, "fault", 1000)
    times = faults()

    assert len(series()) >= 2
    assert len(times) == len(set(times)) == pytest.approx(200000, abs=3)


def test_keep_deletes_only_its_own_series_also_after_a_restart():
    stamp = "20200101T000000.000Z"
    strangers = {"perf.data", "perf.data.old", "perf.data.1", f"perf.data.{stamp}.saved",
                 f"perf.data2.{stamp}", f"perfxdata.{stamp}", f"my.perf.data.{stamp}"}
    for name in (*strangers, f"perf.data.{stamp}", f".perf.data.{stamp}.part"):
        Path(name).write_text("old")
    result = cgrec(*PLAIN, "-a", "--rotate", 0.1, "--keep", 2, "--duration", 1)
    kept = sorted(set(os.listdir()) - strangers)

    assert strangers < set(os.listdir())
    assert len(kept) == 2 and result.stderr.endswith(f"the last {kept[1]}\n")
    assert all(re.fullmatch(r"perf\.data\.\d{8}T\d{6}\.\d{3}Z", name) for name in kept)
    assert stamp not in kept[0]


def test_only_complete_files_have_their_names():
    with background(CGREC, *PLAIN, "-a", "--rotate", 0.2, "--interval", 20):
        wait_for(lambda: len(series()) >= 2)
    assert all(db.value("SELECT complete FROM recordings") for db in load_each())


def test_a_run_under_churn_sums_to_what_the_kernel_bills(cgroup):
    """The short form of tests/bench/always_on.py."""
    got = record_churn(cgroup, jobs=30, job_ms=200, rotate_seconds=0.25)

    assert (got.named_jobs, got.lost) == (30, 0)
    assert 0.98 * got.billed_ns < got.counted_ns < 1.02 * got.billed_ns + got.stolen_ns
    assert got.sampled_ns == pytest.approx(got.billed_ns, abs=0.05 * got.billed_ns + got.stolen_ns)


def test_memory_and_descriptors_stay_flat_under_churn(cgroup, monkeypatch):
    def after_churn():
        run(WORKLOADS / "short_lives", deep.dir, 40, 2)
        for _ in range(1000):
            (deep / "empty").create().dir.rmdir()
        files = len(series())
        wait_for(lambda: len(series()) >= files + 3)
        return footprint(recorder.pid)

    # Long paths make a leak of names stand out: each churn would keep 3 MB of them.
    deep = (cgroup / "/".join(["x" * 250] * 12)).create()
    monkeypatch.setenv("ASAN_OPTIONS", os.getenv("ASAN_OPTIONS", "") + ":quarantine_size_mb=0")
    with background(CGREC, "-G", cgroup.path, "--rotate", 0.1) as recorder:
        wait_for(series)
        first, *_, last = [after_churn() for _ in range(4)]

    assert last.descriptors <= first.descriptors + 1  # a file that is being synced
    assert last.collectors_descriptors <= first.collectors_descriptors
    assert last.resident_kib < first.resident_kib + 5000


def test_a_loss_is_told_by_one_file_only():
    script = f"kill -STOP $PPID; {ACT} fault 8000; kill -CONT $PPID; sleep 0.5; sleep 0.5"
    result = cgrec(*PLAIN, "-e", "faults:u", "-c", 1, "-m", 64, "--call-graph", "none", "--rotate",
                   0.1, "--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script)
    files = load_each()
    kept = sum(db.value("SELECT count(*) FROM samples") for db in files)
    losses = [db.value("SELECT lost_records FROM recordings") for db in files]

    assert f" {sum(losses)} lost (raise -m" in result.stderr
    assert sum(losses) > 2000 and 8000 < kept + sum(losses) < 9000


def test_a_process_outlives_the_exit_that_a_privileged_exec_reports(cgroup):
    """With two different gids, an exec counts as one of a set-id program."""
    cgrec(*PLAIN, "-a", "--rotate", 0.2, "--", "setpriv", "--egid", 65534, "--keep-groups", ACT,
          "idle", 1800, "enter", cgroup.dir, "spin", 300)
    files = load_each()
    samples = [row for db in files for row in db.rows(
        "SELECT comm, dso FROM samples WHERE cgroup = ? AND pid > 0 AND ip > 0", cgroup.path)]

    assert {comm for comm, _ in samples} == {"act"}
    assert all(dso for _, dso in samples)


def test_each_file_tells_what_held_for_the_whole_run():
    run("unshare", "-mpf", "sh", "-c", 'umount -a -l -t cgroup,cgroup2; exec "$@"', "-", CGREC,
        *PLAIN, "-a", "--rotate", 0.1, "--duration", 1)
    told = [db.diagnostics() for db in load_each()]

    assert len(told) >= 2
    assert all(each["no_hierarchy"] == each["foreign_proc"] == 1 for each in told)


def test_the_collector_holds_no_file_of_the_series():
    with background(CGREC, *PLAIN, "-a", "--rotate", 0.1) as recorder:
        first = wait_for(series)[0]
        collector, = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        held = run("ls", "-l", f"/proc/{collector}/fd", status=None).stdout

    assert "pipe:" in held and first.name not in held


def test_a_container_that_came_and_went_unnamed_is_counted(cgroup):
    script = 'mkdir "$0"; rmdir "$0"; while [ $(ls | grep -c Z$) -lt 6 ]; do sleep 0.05; done'
    cgrec(*PLAIN, "--rotate", 0.1, "--", "sh", "-c", script, cgroup.dir / ("5e" * 32))

    assert any("containers_unnamed" in db.diagnostics() for db in load_each())


def test_a_full_disk_does_not_keep_expired_files():
    Path("disk").mkdir()
    run("unshare", "--mount", "sh", "-ec", """
        mount -t tmpfs -o size=4M tmpfs disk
        old=disk/perf.data.20200101T000000.000Z
        cat /dev/zero >$old || touch -d 2020-01-01 $old
        if "$@"; then exit 1; fi
        "$@"
        """, "sh", CGREC, *PLAIN, "--rotate", 60, "--keep-age", "1h", "-o", "disk/perf.data",
        "--", "true")


UNMAPPER = """
import ctypes, glob, mmap, time
libc = ctypes.CDLL(None)
for page in range(1500):
    place = ctypes.c_void_p((1 << 40) + 8192 * page), ctypes.c_size_t(4096)
    libc.mmap(*place, mmap.PROT_EXEC, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
    libc.munmap(*place)
enough = len(glob.glob("perf.data.*")) + 3
while len(glob.glob("perf.data.*")) < enough:
    time.sleep(0.05)
"""


def test_later_files_forget_what_was_unmapped_but_no_build_id():
    cgrec(*PLAIN, "--rotate", 0.3, "--", sys.executable, "-c", UNMAPPER)
    mappings = perf("script", "--show-mmap-events", file=series()[-2]).splitlines()
    (libc,) = (line for line in mappings if "MMAP2" in line and "/libc.so" in line)
    assert sum("//anon" in line for line in mappings) < 100
    assert Elf(libc.split()[-1]).build_id in libc


def test_a_dead_containers_files_are_let_go(cgroup):
    """Both have the same program at the same path, and the first one's is opened."""
    def container(name):
        return background(*cgroup.command(
            "unshare", "--mount", "sh", "-ec",
            f'mount -t tmpfs app app; cp "$0" app; exec app/act ready {name} idle 600000', ACT))

    def held_devices():
        devices = set()
        for link in Path(f"/proc/{collector}/fd").iterdir():
            with suppress(FileNotFoundError):
                devices.add(link.stat().st_dev)
        return devices

    Path("app").mkdir()
    with recording("--no-counters", "--rotate", 0.5, "-a", "--call-graph", "fp",
                   ready=series) as recorder:
        collector = int(run("pgrep", "-P", recorder.pid, "-x", "cgrec-collect").stdout)
        with container("first") as first:
            wait_for(Path("first").exists)
            device = os.stat(f"/proc/{first.pid}/exe").st_dev
            wait_for(lambda: device in held_devices())
            with container("second"):
                wait_for(Path("second").exists)
                first.kill()
                wait_for(lambda: device not in held_devices(), 20)
