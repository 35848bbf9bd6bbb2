"""`load DIR`, and which of its files --from and --to choose."""
import os
import shutil
from pathlib import Path

import pytest

from support.following import MINUTE, START_UNIX_NS, add_file, minute, path_of, pieces
from support.programs import TESTDATA, Database, cganalyze, load


def minutes_in(db):
    return db.column("SELECT (start_unix_ns - ?) / ? FROM recordings ORDER BY recording_id",
                     START_UNIX_NS, MINUTE)


@pytest.mark.parametrize("window, expected", [
    ("", [0, 1, 2, 5, 6]),
    ("--from 90 --to 130", [1, 2]),
    ("--from 1m --to 2m", [1]),
    ("--from 4m", [5, 6]),
    ("--from -90s", [5, 6]),
    ("--from 22:14:30 --to 22:16", [1, 2]),
    ("--to 2023-11-14T22:14:21Z", [0, 1]),
    ("--from 20231114T221820.000Z", [5, 6]),
])
def test_a_window_takes_the_files_that_reach_into_it(window, expected, monkeypatch):
    """Minute 0 begins at 22:13:20. The recorder was down during minutes 3 and 4."""
    monkeypatch.setenv("TZ", "UTC")
    for n in 6, 5, 2, 1, 0:
        add_file(minute(n))
    assert minutes_in(load("series", *window.split())) == expected


def test_a_window_without_files_says_what_there_is(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    for n in 0, 5:
        add_file(minute(n))
    message = cganalyze("load", "series", "--from", "2m", "--to", "3m", status=1).stderr
    assert "22:13:20" in message and "22:19:20" in message and os.listdir() == ["series"]


def test_what_else_a_folder_holds():
    add_file(minute(0))
    minute(1).write(path_of(minute(1), hidden=True), killed=True)
    path_of(minute(2), hidden=True).touch()
    shutil.copy(TESTDATA / "node.data", "series/by-hand")
    shutil.copy(TESTDATA / "multi.data", "series/perf.data.old")
    Path("series/notes.txt").write_text("no recording")
    Path("series", "._" + path_of(minute(0)).name).write_text("as macOS leaves it")
    Path("series/.debug").mkdir()
    os.mkfifo("series/fifo")
    db = load("series", db="series/perf.db")
    assert "skipped_files" not in db.diagnostics()
    assert db.rows("SELECT file, complete FROM recordings") == [
        ("series/by-hand", 1), (str(path_of(minute(0))), 1),
        (str(path_of(minute(1), hidden=True)), 0)]


def test_a_damaged_file_is_skipped_unless_strict():
    paths = [add_file(minute(n)) for n in range(3)]
    paths[1].write_bytes(b"no recording" * 100)
    assert paths[1].name in cganalyze("load", "--strict", "series", status=1).stderr
    assert minutes_in(load("series")) == [0, 2]
    assert Database().diagnostics()["skipped_files"] == 1


def test_appending_a_folder_again_adds_what_is_new():
    add_file(minute(0))
    load("series")
    add_file(minute(1))
    assert minutes_in(load("--append", "series")) == [0, 1]


@pytest.mark.parametrize("words, status, message", [
    (["."], 1, "holds no recordings"),
    ([TESTDATA / "node.data", "--from", 1], 2, "give them to a report"),
])
def test_mistakes(words, status, message):
    assert message in cganalyze("load", *words, status=status).stderr


def test_a_file_that_has_gained_only_counts_replaces_its_shorter_copy():
    parts = pieces(minute(0, samples=0))
    for count in 2, 5:
        Path("growing").write_bytes(b"".join(parts[:count]))
        db = load("--append", "growing")
    assert db.value("SELECT sum(value) FROM counts") == 5 * 3 * 10**9
