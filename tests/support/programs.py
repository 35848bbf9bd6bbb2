"""Where the programs and the test data are, and how to run them."""
import os
import sqlite3
import subprocess
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
TESTDATA = ROOT / "testdata"
CGREC = BUILD / "cgrec"
CGANALYZE = BUILD / "cganalyze"
WORKLOADS = BUILD / "workloads"


def outside_data(variable):
    """The folder that CORPUS_DIR or RECORDINGS_DIR names; without it the test is skipped."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


def command_line(words):
    """The words as text. A cgrec that may see the whole host gets --call-graph fp.

    The default would read the stacks of processes that are not the test's. It is left alone only
    with -G, -p or a command after "--", and no -a or -C.
    """
    words = [str(word) for word in words]
    if str(CGREC) not in words:
        return words
    start = words.index(str(CGREC)) + 1
    options = set(takewhile("--".__ne__, words[start:]))
    if options & {"-G", "-p"} or ("--" in words[start:-1] and not options & {"-a", "-C"}):
        return words
    return [*words[:start], "--call-graph", "fp", *words[start:]]


def run(*words, status=0, timeout=300, **options):
    """Runs a command and checks its exit status, unless that is None."""
    if options.setdefault("text", True):
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(command_line(words), capture_output=True, timeout=timeout,
                            **options)
    if status is not None and status >= 0 > result.returncode:
        print(result.stderr)
        result.check_returncode()
    assert status is None or result.returncode == status, (
        words, result.returncode, result.stderr, result.stdout[-2000:])
    return result


def cgrec(*words, **options):
    return run(CGREC, *words, **options)


def cganalyze(*words, **options):
    return run(CGANALYZE, *words, **options)


class Database:
    """A database as a stock SQLite sees it."""

    def __init__(self, path="perf.db"):
        self.path = Path(path).resolve()

    def rows(self, sql, *parameters):
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = lambda raw: raw.decode(errors="surrogateescape")
            return db.execute(sql, parameters).fetchall()

    def column(self, sql, *parameters):
        return [value for (value,) in self.rows(sql, *parameters)]

    def value(self, sql, *parameters):
        (value,) = self.column(sql, *parameters)
        return value

    def diagnostics(self):
        return dict(self.rows("SELECT name, sum(count) FROM diagnostics GROUP BY name"))


def load(*words, db="perf.db", **options):
    cganalyze("load", "-d", db, *words, **options)
    return Database(db)
