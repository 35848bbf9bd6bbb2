"""Whatever happens to a load, the database that was there stays whole."""
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

from support.builder import PerfData
from support.programs import CGANALYZE, TESTDATA, Database, cganalyze, load, run
from support.recording import wait_for

NODE = TESTDATA / "node.data"


def recording(samples, hostname="builder"):
    p = PerfData(hostname=hostname)
    p.sample()
    p.records *= 1000
    p.finish_round()
    p.records *= samples // 1000
    return p


def files():
    return sorted(os.listdir())


def summary(path="perf.db"):
    db = Database(path)
    assert db.value("PRAGMA integrity_check") == "ok"
    return db.rows("""SELECT hostname, count(*) FROM samples JOIN recordings USING (recording_id)
                      GROUP BY 1 ORDER BY 1""")


class SlowLoad(subprocess.Popen):
    """A load that has read its samples, and waits for the end of its standard input."""

    def __init__(self, *words, samples=100_000, stderr=subprocess.PIPE):
        super().__init__([CGANALYZE, "load", "-", *words], stdin=subprocess.PIPE, stderr=stderr,
                         stdout=subprocess.DEVNULL)
        self.feed(recording(samples, "slow").contents("pipe"))

    def feed(self, data):
        self.stdin.write(data)
        self.stdin.flush()

    def finish(self):
        self.communicate(timeout=120)
        return self.returncode


@pytest.mark.parametrize("signal_", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("mode", [[], ["--append"]], ids=["replace", "append"])
@pytest.mark.slow
def test_a_killed_load(mode, signal_):
    load(NODE)
    before = summary()
    with SlowLoad(*mode, samples=400_000) as loading:
        assert summary() == before
        loading.send_signal(signal_)
        assert loading.wait() != 0

    # Any connection that may write undoes an append that was killed, and so does a report.
    cganalyze("report")
    assert summary() == before
    load(TESTDATA / "multi.data")
    assert files() == ["perf.db", "perf.db.old"]
    assert summary("perf.db.old") == before


@pytest.mark.parametrize("interrupts", [1, 2])
def test_the_first_interrupt_is_for_the_recorder_in_the_pipeline(interrupts):
    with SlowLoad() as loading:
        loading.send_signal(signal.SIGINT)
        assert b"Ctrl-C again" in loading.stderr.readline() + loading.stderr.readline()
        if interrupts == 2:
            loading.send_signal(signal.SIGINT)
            assert loading.wait(timeout=60) == -signal.SIGINT
        else:
            assert loading.finish() == 0
            assert summary() == [("slow", 100_000)]


@pytest.mark.privileged
@pytest.mark.parametrize("mode", ["", "--append"])
def test_a_full_disk(mode):
    load(NODE, db="before.db")
    recording(400_000).write("big.data")
    Path("disk").mkdir()
    room = 2 * Path("before.db").stat().st_size + 2**20
    result = run("unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs -o size={room} tmpfs disk
        cp before.db disk/perf.db
        "$0" load -d disk/perf.db {mode} big.data || echo $?
        ls -A disk
        cp disk/perf.db after.db""", CGANALYZE)

    assert result.stdout.split() == ["1", "perf.db"]
    assert "full" in result.stderr or "No space" in result.stderr
    assert summary("after.db") == summary("before.db")


@pytest.mark.privileged
@pytest.mark.parametrize("command", [
    """sql 'SELECT count(DISTINCT randomblob(200)) FROM samples'""",
    """sql --write 'CREATE TEMP TABLE t AS SELECT randomblob(200) FROM samples'""",
    "load --append -",
], ids=["query", "writer", "copy-of-a-pipe"])
def test_a_full_tmpdir_is_not_blamed_on_the_disk_of_the_database(command):
    load(recording(100_000).write())
    Path("small").mkdir()
    result = run("unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs -o size=64k tmpfs small
        cat perf.data | TMPDIR="$PWD/small" "$0" {command}""", CGANALYZE, status=1)
    assert "/small" in result.stderr and "TMPDIR" in result.stderr and " -d" not in result.stderr


@pytest.mark.slow
def test_readers_do_not_wait_for_a_long_append():
    """The append has written far more than SQLite's cache holds, and cannot end before we do."""
    load(NODE)
    before = cganalyze("report", "top").stdout
    with SlowLoad("--append", samples=600_000) as loading:
        wait_for(lambda: Path("perf.db-wal").stat().st_size > 2**20)
        assert cganalyze("report", "top", timeout=60).stdout == before
        assert run("sqlite3", "perf.db", "SELECT count(*) FROM recordings").stdout == "1\n"
        assert loading.finish() == 0
    assert files() == ["perf.db"] and ("slow", 600_000) in summary()


@pytest.mark.parametrize("mode", [[], ["--append"]], ids=["replace", "append"])
def test_a_second_load_waits_or_is_refused(mode):
    load(recording(1000, "first").write())
    recording(2000, "second").write()
    with SlowLoad(*mode) as slow, subprocess.Popen([CGANALYZE, "load", *mode], text=True,
                                                   stderr=subprocess.PIPE) as second:
        assert select.select([second.stderr], [], [], 60)[0]
        assert slow.finish() == 0
        message = second.communicate(timeout=120)[1]

    assert second.returncode == 0 or "another" in message
    done = [("slow", 100_000)] + [("second", 2000)] * (second.returncode == 0)
    assert summary() == (sorted([("first", 1000), *done]) if mode else done[-1:])
    assert set(files()) <= {"perf.data", "perf.db", "perf.db.old"}


def test_many_appends_at_once_lose_nothing():
    load(recording(1000, "first").write())
    paths = [recording(5000, f"host{n}").write(f"{n}.data") for n in range(6)]
    loads = [subprocess.Popen([CGANALYZE, "load", "--append", path], stderr=subprocess.DEVNULL)
             for path in paths]
    statuses = [process.wait(timeout=120) for process in loads]

    assert 0 in statuses and set(statuses) <= {0, 1}
    assert summary() == [("first", 1000)] + [
        (f"host{n}", 5000) for n, status in enumerate(statuses) if status == 0]


def test_a_long_load_shows_progress_on_a_terminal_only():
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    more = b"".join(record for _, record in recording(20_000).records)
    with SlowLoad(stderr=slave) as shown, SlowLoad("-d", "other.db") as quiet:
        deadline = time.monotonic() + 30
        while not select.select([master], [], [], 0.3)[0]:
            assert time.monotonic() < deadline
            shown.feed(more)
            quiet.feed(more)
        progress = os.read(master, 4096)
        assert shown.finish() == 0
        assert b"\r" not in quiet.communicate()[1]
    os.close(master)
    os.close(slave)

    assert progress.startswith(b"\r") and b"\n" not in progress
