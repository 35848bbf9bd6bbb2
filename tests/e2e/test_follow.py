"""`follow` stores what `load` stores, as soon as it is written, whatever happens to it."""
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.builder import SECOND, Note, Recording, Type
from support.databases import (assert_nothing_is_left_over, assert_same_facts, execute,
                               on_small_disk, row_counts)
from support.exports import page_data
from support.following import (MINUTE, START_UNIX_NS, add_file, follow_to_the_end, following,
                               has_taken, minute, number, path_of, pieces, unfinished)
from support.programs import CGANALYZE, CGREC, TESTDATA, Database, cganalyze, load
from support.recording import background, wait_for
from support.reports import report

SAMPLES = "SELECT count(*) FROM samples"
COUNTED = "SELECT sum(value) FROM counts"


def loaded(*words):
    return load("--force", "--live", "never", *words or ["series"], db="loaded.db")


@pytest.mark.slow
def test_a_folder_gives_the_rows_of_a_load():
    for n in range(40):
        add_file(minute(n))
    follow_to_the_end()
    assert sorted(os.listdir()) == ["perf.db", "series"]
    assert_same_facts(Database(), loaded())
    assert row_counts(Database()) == row_counts(loaded())


@pytest.mark.slow
@pytest.mark.parametrize("compress", [None, Type.COMPRESSED])
def test_a_file_that_grows_in_pieces_of_any_size(compress):
    r, dice = minute(0, samples=600, intervals=30, minutes=3), random.Random(1)
    data = r.contents(compress=compress)
    with following() as follower, unfinished(r) as file:
        cuts = sorted([50, *dice.sample(range(len(data)), 8)])
        for start, end in zip([0, *cuts], [*cuts, None]):
            file.write(data[start:end])
            time.sleep(0.06)
        follower.wait_for(lambda: number("SELECT max(complete) FROM recordings"))
        path_of(r, hidden=True).rename(path_of(r))
    assert_same_facts(Database(), loaded())
    assert report("top") == report("top", "-d", "loaded.db")


def test_each_interval_shows_before_the_next_is_written():
    r = minute(0)
    with following() as follower, unfinished(r) as file:
        for count, piece in enumerate(pieces(r)[:-1], 1):
            file.write(piece)
            follower.wait_for(lambda: number(SAMPLES) == 10 * count)
            assert sum(row["samples"] for row in report("top")) == 10 * count
            assert number(COUNTED) == 3 * SECOND * count
        assert {row["symbol"] for row in report("calls")} >= {"main"}
        cganalyze("sql", "--write", "CREATE TABLE notes (text)")


@pytest.mark.parametrize("stop", ["end", "signal"])
def test_a_pipe(stop):
    *intervals, end = pieces(minute(0), "pipe")
    with subprocess.Popen([CGANALYZE, "follow", "-"], stdin=subprocess.PIPE, bufsize=0) as follower:
        for count, piece in enumerate(intervals, 1):
            follower.stdin.write(piece)
            wait_for(lambda: number(SAMPLES) == 10 * count)
        if stop == "signal":
            follower.terminate()
            follower.wait(60)
        else:
            follower.stdin.write(end)
    assert follower.returncode == 0 and os.listdir() == ["perf.db"]
    Path("saved").write_bytes(b"".join(intervals) + (end if stop == "end" else b""))
    assert_same_facts(Database(), loaded("saved"), leave_out=["file"])


@pytest.mark.parametrize("name", ["node.data", "multi.data", "cgrec-v1.data"])
@pytest.mark.slow
def test_real_recordings_on_standard_input(name):
    cganalyze("follow", "-", "--live", "never", input=(TESTDATA / name).read_bytes(), text=False)
    assert_same_facts(Database(), loaded(TESTDATA / name), leave_out=["file"])


def test_it_goes_on_after_the_recorder_was_killed():
    r = minute(0)
    with following() as follower:
        with unfinished(r) as file:
            file.write(r.contents(killed=True)[:-100])
            follower.wait_for(lambda: number(SAMPLES) >= 50)
        last = add_file(minute(1))
        follower.wait_for(lambda: has_taken(last))
    assert Database().rows("SELECT file, complete FROM recordings") == [
        (str(path_of(r, hidden=True)), 0), (str(last), 1)]
    assert_same_facts(Database(), loaded(), leave_out=["detail"])
    assert "damaged" in follower.messages


def test_a_file_that_is_being_copied_in_is_loaded_again():
    r = minute(0)
    path_of(r).write_bytes(r.contents()[:5000])
    with following() as follower:
        follower.wait_for(lambda: has_taken(path_of(r)))
        add_file(r)
        follower.wait_for(lambda: number("SELECT max(complete) FROM recordings"))
    assert row_counts(Database()) == row_counts(loaded())


@pytest.mark.parametrize("damaged", [0, 1, 2])
@pytest.mark.slow
def test_a_file_that_cannot_be_read_is_skipped_once(damaged):
    paths = [add_file(minute(n)) for n in range(3)]
    paths[damaged].write_bytes(b"no recording" * 100)
    assert f"skipped {paths[damaged]}: not a perf.data" in follow_to_the_end()
    add_file(minute(3))
    assert "skipped" not in follow_to_the_end()
    follow_to_the_end()
    assert number(SAMPLES) == 180 and Database().diagnostics()["skipped_files"] == 1
    assert paths[damaged].name in cganalyze("report", "health").stdout
    assert_same_facts(Database(), loaded())


@pytest.mark.privileged
def test_a_file_that_may_not_be_read_waits_for_permission():
    paths = [add_file(minute(n)) for n in range(3)]
    paths[1].chmod(0)
    with following(prefix=["setpriv", "--bounding-set=-all"]) as follower:
        follower.wait_for(lambda: number(SAMPLES) == 120)
        paths[1].chmod(0o600)
        follower.wait_for(lambda: number(SAMPLES) == 180)
    assert follower.messages.count(f"skipped {paths[1]}: Permission denied") == 1


def test_a_file_that_was_skipped_before_the_first_recording_is_not_forgotten():
    add_file(minute(0)).write_bytes(b"no recording" * 100)
    follow_to_the_end()
    add_file(minute(1))
    follow_to_the_end()
    assert Database().diagnostics()["skipped_files"] == 1


def test_files_that_are_there_or_were_dropped_are_not_added_again():
    load(add_file(minute(0)))
    add_file(minute(1))
    follow_to_the_end()
    cganalyze("drop", 2)
    add_file(minute(2))
    follow_to_the_end()
    assert Database().column("SELECT recording_id FROM recordings") == [1, 3]


@pytest.mark.parametrize("words", [["follow", "series"], ["drop", 1], ["load", "--force", "series"],
                                   ["load", "--append", "series"]])
def test_a_second_writer_is_refused(words):
    add_file(minute(0))
    with following() as follower:
        assert "already has a follower" in cganalyze(*words, status=1, timeout=60).stderr
        last = add_file(minute(1))
        follower.wait_for(lambda: has_taken(last))


@pytest.mark.parametrize("signal_", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("is_file_kept", [True, False])
@pytest.mark.slow
def test_a_recording_that_was_left_open(signal_, is_file_kept):
    r = minute(0)
    with unfinished(r) as file:
        with following() as follower:
            file.write(b"".join(pieces(r)[:2]))
            follower.wait_for(lambda: number(SAMPLES) == 20)
            follower.send_signal(signal_)
            follower.wait(60)
    path_of(r, hidden=True).unlink()
    if is_file_kept:
        add_file(r)
    add_file(minute(1))
    follow_to_the_end()
    if is_file_kept:
        assert_same_facts(Database(), loaded())
        assert Database().column("SELECT recording_id FROM recordings") == [1, 2]
    else:
        assert sum(row["samples"] for row in report("top")) == 80
        assert "the follower stopped" in cganalyze("report", "top").stderr


@pytest.mark.slow
def test_a_hundred_kills_leave_the_rows_of_one_load():
    """Each run finds a little more to load, and is killed while it is at work or just after."""
    dice = random.Random(1)
    words = [CGANALYZE, "follow", "series", "--live", "never", "--metrics", "cgrec.prom"]
    for n in range(10):
        r = minute(2 * n, samples=1800, intervals=10, minutes=2)
        with unfinished(r) as file:
            for piece in pieces(r):
                file.write(piece)
                with background(*words) as follower:
                    if dice.random() < 0.9:
                        assert "following" in follower.stderr.readline()
                    time.sleep(dice.random() * 0.05)
                assert follower.returncode == -9
            path_of(r, hidden=True).rename(path_of(r))
    follow_to_the_end(*words[3:])
    assert Database().value("PRAGMA integrity_check") == "ok"
    assert_same_facts(Database(), loaded())
    assert row_counts(Database()) == row_counts(loaded())
    assert report("symbols") == report("symbols", "-d", "loaded.db")
    assert 'unit="web.service"} 100.000000' in Path("cgrec.prom").read_text()


@pytest.mark.parametrize("files, kept", [(12, 5), pytest.param(100, 70, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_keep_age_leaves_what_a_load_of_the_last_files_gives(files, kept):
    paths = [add_file(minute(n, samples=12)) for n in range(files)]
    follow_to_the_end("--keep-age", f"{kept}m")
    recent = loaded(*paths[-kept:])
    assert_same_facts(Database(), recent)
    columns = "label samples period_sum cpu_ns"
    assert report("top", columns=columns) == report("top", "-d", "loaded.db", columns=columns)
    paths[0].unlink()
    add_file(minute(files))
    follow_to_the_end("--keep-age", "1m")
    assert_nothing_is_left_over(Database(), loaded(path_of(minute(files))))
    assert number("SELECT count(*) FROM _followed_file") == files


def test_keep_age_deletes_the_start_of_a_long_recording():
    cganalyze("follow", "-", "--keep-age", "3m", text=False,
              input=minute(0, samples=600, intervals=60, minutes=10).contents("pipe"))
    first_ns = number("SELECT min(start_ns) FROM counts")
    assert 10 * MINUTE - 250 * SECOND < first_ns <= 7 * MINUTE
    assert number(SAMPLES) == (10 * MINUTE - first_ns) // SECOND
    rates = report("counts", "--from", first_ns / SECOND)
    assert report("counts") == rates


def test_time_that_was_deleted_from_an_open_recording_is_not_counted():
    """The last commit deletes nothing, so it must not forget what the earlier ones did."""
    r = Recording(duration=10 * MINUTE)
    r.cgroup(7, "/web", synthesized=True)
    for start in range(0, r.duration, SECOND):
        r.sample(cgroup=7, at=start + 1)
        r.counts("cpu-clock", {7: SECOND}, start, start + SECOND)
        r.finish_round()
        r.note(Note.SETTLED, at=start + SECOND)
    with open(r.write()) as file:
        cganalyze("follow", "-", "--keep-age", "2m", stdin=file)
    first_ns = number("SELECT min(start_ns) FROM counts")
    assert first_ns > 5 * MINUTE and page_data()["slices"][0][0] == first_ns
    assert report("counts", columns="value_per_second") == [(SECOND,)]


def test_keep_age_says_when_it_cannot_work():
    with open(TESTDATA / "node.data") as file:
        assert "no wall-clock time" in cganalyze("follow", "-", "--keep-age", "1m",
                                                 stdin=file).stderr


def big_minutes(count):
    """About 0.6 MB in the database for each."""
    model = minute(0, samples=12_000)
    for n in range(count):
        model.host["unix_ns"] = START_UNIX_NS + n * MINUTE
        model.wall_clock(model.host["unix_ns"])
        yield model


def database_bytes(folder="."):
    return sum(path.stat().st_size for path in Path(folder).glob("perf.db*"))


def assert_has_the_newest(db, count):
    ids = db.column("SELECT DISTINCT recording_id FROM samples ORDER BY 1")
    assert 1 < len(ids) < count and ids == list(range(ids[0], ids[0] + len(ids)))
    assert db.value("SELECT max(start_unix_ns) FROM recordings") == (
        START_UNIX_NS + (count - 1) * MINUTE)
    assert db.value(SAMPLES) == 12_000 * len(ids) and db.value("PRAGMA integrity_check") == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("auto_vacuum", ["INCREMENTAL", "NONE"], ids=["new", "migrated"])
def test_keep_size(auto_vacuum):
    minutes = big_minutes(30)
    load(*(add_file(next(minutes)) for _ in range(20)))
    execute(f"PRAGMA auto_vacuum = {auto_vacuum}; VACUUM")
    assert database_bytes() > 10 * 2**20
    with following("--keep-size", "8M") as follower:
        last = [add_file(r) for r in minutes][-1]
        follower.wait_for(lambda: has_taken(last) and database_bytes() <= 8 * 2**20)
    assert_has_the_newest(Database(), 30)


@pytest.mark.privileged
@pytest.mark.parametrize("when", ["never", "running", "stopped"])
def test_a_full_disk_costs_the_oldest_data(when):
    for n, r in enumerate(big_minutes(24)):
        add_file(r, "series" if n < 12 else "later")
    start = '"$0" follow series -d disk/perf.db --live never &'
    # Our polling can hold checkpoints up, until the log has no room left for deleting.
    checkpoint = "sqlite3 disk/perf.db '.timeout 9000' 'PRAGMA wal_checkpoint(RESTART)'"
    between = {"never": "", "running": f"{checkpoint}; fill",
               "stopped": f"kill $!; wait $!; fill; {start}"}
    result = on_small_disk(8 if when == "never" else 16, f"""
        {start}
        await 'SELECT max(recording_id) = 12 FROM recordings WHERE complete'
        {between[when]}
        mv later/* series
        await 'SELECT max(recording_id) = 24 FROM recordings WHERE complete'
        kill $!; wait $!""")
    assert "oldest data is deleted" in result.stderr
    assert_has_the_newest(Database(), 24)


@pytest.mark.privileged
def test_a_large_file_on_a_full_disk_costs_only_the_room_that_it_needs():
    for r in big_minutes(20):
        add_file(r)
    add_file(minute(20, samples=60_000), "later")
    on_small_disk(16, """
        "$0" load -d disk/perf.db series
        "$0" follow series -d disk/perf.db --live never &
        await 'SELECT count(*) = 20 FROM _followed_file'
        sqlite3 disk/perf.db '.timeout 9000' 'PRAGMA wal_checkpoint(RESTART)'; fill
        mv later/* series
        await 'SELECT max(sample_count) = 60000 FROM events JOIN recordings USING (recording_id)
               WHERE complete'
        kill $!; wait $!""")
    assert 5 <= number("SELECT count(DISTINCT recording_id) FROM samples") < 21


@pytest.mark.privileged
def test_a_full_disk_with_nothing_to_delete():
    add_file(next(big_minutes(1)))
    result = on_small_disk(4, """
        "$0" load -d disk/perf.db series; fill
        "$0" follow series -d disk/perf.db || echo $?""")
    assert result.stdout == "1\n" and "no old data can be deleted" in result.stderr
    assert number(SAMPLES) == 12_000


@pytest.mark.privileged
def test_drop_gives_space_back_on_a_full_disk():
    for r in big_minutes(4):
        add_file(r)
    result = on_small_disk(8, """
        "$0" load -d disk/perf.db series; fill
        "$0" drop -d disk/perf.db 1 2
        ls disk; head -c 300K /dev/zero > disk/room""")
    assert result.stdout.split() == ["filler", "perf.db"]
    assert_has_the_newest(Database(), 4)


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "needs one folder"),
    (["absent"], 1, "No such file"),
    ([TESTDATA / "node.data"], 2, "cganalyze load"),
    ([".", "--keep-size", "1M"], 2, "at least 8M"),
    ([".", "--keep-age", "soon"], 2, "--keep-age"),
])
def test_mistakes(words, status, message):
    assert message in cganalyze("follow", *words, status=status).stderr
    assert os.listdir() == []


@pytest.mark.privileged
@pytest.mark.parametrize("options", [[], ["--why", "-z"]], ids=["plain", "why"])
def test_beside_the_real_recorder(cgroup, home, options):
    recorder = [CGREC, "-G", cgroup.path, *options, "--interval", "200ms", "--rotate", "1s",
                "-o", "series/perf.data"]
    spin = "while :; do :; done"
    with following() as follower, background(*cgroup.command("sh", "-c", spin)):
        with background(*recorder) as recording:
            follower.wait_for(lambda: number(
                "SELECT count(*) FROM samples JOIN recordings USING (recording_id) "
                "WHERE NOT complete AND recording_id > 2"))
            recording.terminate()
            assert recording.wait(60) == 0
        follower.wait_for(lambda: has_taken(max(Path("series").iterdir())))
    assert_same_facts(Database(), loaded())
