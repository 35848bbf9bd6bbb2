"""What can happen to cgrec's output: stalls, deletions, limits, other recorders."""
import os
import re
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.always_on import series
from support.programs import CGREC, cgrec, load, run
from support.recording import ACT, background, recording, wait_for

pytestmark = [pytest.mark.privileged, pytest.mark.slow]
PLAIN = ["--no-counters", "--no-keep-files", "--call-graph", "fp"]
FLOOD = [*PLAIN, "-e", "faults:u", "-c", 1, "-o", "-", "--", ACT, "fault", 30000, "idle", 60000]
DAY = 86400


def hidden():
    return sorted(Path().glob(".*.part"))


@contextmanager
def stalled_recorder():
    """Yields cgrec once its pipe is full, and a function that reads the pipe into perf.data."""
    reader, writer = os.pipe()
    with (open(reader, "rb") as source, open(writer, "wb") as sink, ThreadPoolExecutor() as pool,
          background(CGREC, *FLOOD, stdout=sink) as recorder):
        def read_all():
            data = pool.submit(source.read)
            recorder.wait(timeout=60)
            was_restored = os.get_blocking(writer)
            sink.close()
            Path("perf.data").write_bytes(data.result())
            assert was_restored

        wait_for(lambda: not select.select([], [sink], [], 0)[1])
        yield recorder, read_all


@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGINT, signal.SIGHUP]])
def test_a_signal_ends_a_recorder_whose_pipe_has_stalled(signals):
    with stalled_recorder() as (recorder, read_all):
        for number in signals:
            recorder.send_signal(number)
            time.sleep(0.3)
        assert recorder.wait(timeout=10 if len(signals) == 1 else 4) == 1
        assert re.search(r"reader has stalled: [1-9]\d* bytes were not written",
                         recorder.stderr.read())
        read_all()
    assert load().rows("SELECT complete FROM recordings") == [(0,)]


def test_a_reader_that_only_pauses_gets_everything():
    with stalled_recorder() as (recorder, read_all):
        recorder.terminate()
        time.sleep(0.3)
        read_all()
    assert load().value("SELECT complete FROM recordings")


@pytest.mark.parametrize("script", ["", "; exec sleep 600"], ids=["at the end", "long before"])
def test_a_deleted_output_is_an_error(script):
    wait = "until [ -e perf.data ]; do sleep 0.01; done"
    result = cgrec(*PLAIN, "--interval", 100, "--", "sh", "-c", f"{wait}; rm perf.data{script}",
                   status=1, timeout=60)
    assert "perf.data was deleted" in result.stderr and " MB in " not in result.stderr


def test_a_renamed_output_is_reported_where_it_is():
    with recording(*PLAIN, "-a") as first:
        cgrec(*PLAIN, "--", "true")
    assert first.messages.endswith(f" MB in {Path('perf.data.old').resolve()}\n")
    assert load("perf.data.old").value("SELECT complete FROM recordings")


def test_a_series_goes_on_without_a_deleted_file():
    with background(CGREC, *PLAIN, "-a", "--rotate", 0.5) as recorder:
        wait_for(hidden)[0].unlink()
        wait_for(series)
        recorder.terminate()
        assert recorder.wait() == 0 and "was deleted" in recorder.stderr.read()
    assert load(series()[0]).diagnostics()["file_deleted"] == 1


def test_keep_spares_the_unfinished_file_of_a_live_recorder():
    brief = [*PLAIN, "-a", "--rotate", 0.1, "--keep", 1, "--duration", 0.3]
    with background(CGREC, *PLAIN, "-a", "--rotate", "1h") as other:
        unfinished, = wait_for(hidden)
        wait_for(lambda: unfinished.stat().st_size)
        cgrec(*brief)
        assert hidden() == [unfinished]
        other.kill()
    cgrec(*brief)
    assert not hidden() and len(series()) == 1


def old_file(day, megabytes, age):
    path = Path(f"perf.data.202001{day:02}T000000.000Z")
    with path.open("wb") as file:
        file.truncate(megabytes << 20)
    os.utime(path, (time.time() - age,) * 2)
    return path


@pytest.mark.parametrize("limits, survivors", [
    (["--keep-age", "36h"], 1), (["--keep-age", "2.5d"], 2), (["--keep-age", "7d"], 4),
    (["--keep-size", "250M"], 2), (["--keep-size", 150], 1), (["--keep-size", "1K"], 0),
    (["--keep-size", "1G", "--keep", 4], 3), (["--keep-size", "1G", "--keep-age", "1ms"], 0)])
def test_the_oldest_files_go_until_every_limit_holds(limits, survivors):
    old = [old_file(10 - days, 100, days * DAY) for days in (1, 2, 3, 4)]
    cgrec(*PLAIN, "--rotate", "1h", *limits, "--", "true")
    assert [path for path in old if path.exists()] == old[:survivors]
    assert len(series()) == survivors + 1


@pytest.mark.parametrize("words, message", [
    (["--keep-age", "1h"], "--keep-age needs --rotate"),
    (["--keep-size", "1G"], "--keep-size needs --rotate"),
    (["--rotate", 1, "--keep-size", 0], "--keep-size"),
    (["--rotate", 1, "--keep-age", 0], "--keep-age")])
def test_a_limit_that_cannot_work_is_refused(words, message):
    assert message in cgrec(*words, "--", "true", status=2).stderr


def test_each_file_of_a_series_is_synced_before_it_gets_its_name(monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", os.getenv("ASAN_OPTIONS", "") + ":detect_leaks=0")
    run("strace", "-f", "-y", "-o", "calls", "-e", "trace=fdatasync,/^rename", CGREC, *PLAIN, "-a",
        "--rotate", 0.2, "--duration", 0.7)
    calls = re.findall(r"(fdatasync|rename)\w*\(.*?\.(perf\.data\.[\w.]+Z)\.part",
                       Path("calls").read_text())
    assert len(series()) >= 2
    assert calls == [(call, file.name) for file in series() for call in ("fdatasync", "rename")]
