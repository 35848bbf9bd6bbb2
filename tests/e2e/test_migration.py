"""A database of release 1 comes through whole, or stays as it was.

The answers are those of release 1's own views, which a stock SQLite reads from the old file.
"""
import lzma
import os
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from support.databases import execute, on_small_disk, row_counts
from support.following import add_file, follow_to_the_end, minute
from support.many_v1 import MANY_V1, MINUTES
from support.programs import CGANALYZE, TESTDATA, Database, cganalyze, load, run
from support.reports import REPORTS, arguments, report

LABELS = "web.service", "shop/api-7d9c/server"
OWN_OBJECTS = """
    CREATE TABLE owners (team TEXT, cgroup_key INTEGER REFERENCES cgroups);
    INSERT INTO owners SELECT label, cgroup_key FROM cgroups;
    CREATE VIEW by_team AS SELECT team, count(*) FROM samples
        JOIN owners USING (cgroup_key) GROUP BY 1;
    CREATE VIEW paths AS SELECT path, dso FROM cgroups JOIN binaries USING (recording_id);
    CREATE INDEX by_path ON cgroups (path);
    CREATE TRIGGER forget AFTER DELETE ON cgroups
    BEGIN DELETE FROM owners WHERE cgroup_key = old.cgroup_key; END;"""


def unpack(*paths):
    for path in paths:
        Path(path).write_bytes(lzma.decompress(MANY_V1.read_bytes()))


def version(path="perf.db"):
    return Database(path).value("PRAGMA user_version")


def schema(db):
    return set(db.rows("SELECT type, name, tbl_name, sql FROM sqlite_schema"))


def assert_same_rows(db, old):
    for name in old.column("""SELECT name FROM sqlite_schema
                              WHERE type IN ('table', 'view') AND name NOT GLOB '_*'"""):
        columns = old.column("SELECT name FROM pragma_table_info(?)", name)
        assert db.column("SELECT name FROM pragma_table_info(?)", name)[:len(columns)] == columns
        query = 'SELECT "' + '", "'.join(columns) + f'" FROM {name}'
        assert Counter(db.rows(query)) == Counter(old.rows(query)), name
    assert db.value("PRAGMA integrity_check") == "ok"


def top_samples():
    """Of a made-up cgroup and a real one."""
    return sum(row["samples"] for row in report("top", "--limit", 0) if row["label"] in LABELS)


def clock_samples(path="old.db"):
    return Database(path).value("""SELECT count(*) FROM samples
                                   WHERE event = 'cpu-clock' AND cgroup_label IN (?, ?)""", *LABELS)


@pytest.mark.parametrize("size", ["one", "many"])
def test_every_row_is_kept_and_the_schema_is_that_of_a_new_database(size):
    unpack("old.db") if size == "many" else shutil.copy(TESTDATA / "cganalyze-v1.db", "old.db")
    execute(OWN_OBJECTS, "old.db")
    shutil.copy("old.db", "perf.db")
    assert top_samples() == clock_samples()
    assert sorted(os.listdir()) == ["old.db", "perf.db"] and version() == 2

    assert_same_rows(Database(), Database("old.db"))
    fresh = load(TESTDATA / "node.data", db="fresh.db")
    execute(OWN_OBJECTS, "fresh.db")
    assert schema(Database()) == schema(fresh)
    reasons = "SELECT * FROM sleep_reasons"
    assert Database().rows(reasons) == fresh.rows(reasons)


@pytest.mark.slow
def test_reports_equal_those_of_a_new_load():
    unpack("perf.db")
    cganalyze("drop",
              *Database().column("SELECT recording_id FROM recordings ORDER BY 1")[:-MINUTES])
    load("--live", "never", *(add_file(minute(n)) for n in range(MINUTES)), db="fresh.db")
    for name in "top", "tree", "symbols", "counts", "waits", "timeline", "callers", "calls", "why":
        for window in [], ["--from", 95, "--to", 2000]:
            ours, theirs = (
                [{key: value for key, value in row.items() if not key.endswith(("_key", "_id"))}
                 for row in report(*arguments(name), *window, "-d", db)]
                for db in ("perf.db", "fresh.db"))
            assert ours == theirs != [], name


@pytest.mark.slow
def test_it_can_be_followed_into_and_emptied():
    unpack("perf.db", "old.db")
    add_file(minute(MINUTES))
    follow_to_the_end()
    assert Database().value("SELECT count(*) FROM samples") == 60 + Database("old.db").value(
        "SELECT count(*) FROM samples")
    assert top_samples() == clock_samples("perf.db") > clock_samples()
    assert Database().value("""SELECT count(DISTINCT cgroup_uid) FROM cgroups
                               WHERE path = '/web.service'""") == 1
    cganalyze("drop", *Database().column("SELECT recording_id FROM recordings"))
    assert [table for table, rows in row_counts(Database()).items() if rows] == ["sleep_reasons"]


@pytest.mark.slow
def test_a_users_table_keeps_a_name_that_we_now_use():
    shutil.copy(TESTDATA / "cganalyze-v1.db", "perf.db")
    shutil.copy(TESTDATA / "cganalyze-v1.db", "plain.db")
    names = "stacks sleeps Threads processes resources oom_kills exits wait_histogram".split()
    execute("".join(f"CREATE TABLE {name} AS SELECT 'mine' AS text;" for name in names))
    assert cganalyze("report").stderr.count("keeps your own") == len(names)
    for name in REPORTS:
        ours, plain = (cganalyze("report", *arguments(name), "-d", db, status=None).stdout
                       for db in ("perf.db", "plain.db"))
        assert ours == plain
    assert {Database().value(f"SELECT * FROM {name}") for name in names} == {"mine"}


def test_columns_that_the_user_added_are_kept():
    shutil.copy(TESTDATA / "cganalyze-v1.db", "perf.db")
    execute("""ALTER TABLE cgroups ADD COLUMN "our ""team" TEXT DEFAULT 'nobody';
               UPDATE cgroups SET "our ""team" = label WHERE pod NOT NULL;
               ALTER TABLE binaries ADD COLUMN Runtime; UPDATE binaries SET runtime = binary_id;
               ALTER TABLE recordings ADD COLUMN note DEFAULT 'Friday'""")
    teams = 'SELECT cgroup_key, "our ""team" FROM cgroups WHERE recording_id = 1'
    before = Database().rows(teams)
    assert "your own" not in cganalyze("report").stderr
    db = load("--append", TESTDATA / "node.data")
    assert version() == 2 and db.rows(teams) == before
    assert db.value("SELECT min(runtime_own = binary_id) FROM binaries") == 1
    assert db.column("SELECT note FROM recordings") == ["Friday"] * 2


def test_a_generated_column_is_not_lost_silently():
    shutil.copy(TESTDATA / "cganalyze-v1.db", "perf.db")
    execute("ALTER TABLE cgroups ADD COLUMN team AS (substr(path, 2, 4))")
    assert "team AS (substr(path, 2, 4))" in cganalyze("report").stderr


def test_a_view_of_the_users_that_no_longer_works_stops_nothing():
    unpack("perf.db", "old.db")
    execute("CREATE TABLE gone (x); CREATE VIEW broken AS SELECT * FROM gone; DROP TABLE gone")
    assert top_samples() == clock_samples()


@pytest.mark.slow
@pytest.mark.parametrize("call, count", [("pwrite64", 1), ("pwrite64", 60), ("fdatasync", 3),
                                         ("unlink", 1)])
def test_a_kill_leaves_the_old_database(call, count):
    """From the first write to the journal, to its removal, which is the commit."""
    unpack("perf.db", "old.db")
    here = Path.cwd()
    run("strace", "-o", os.devnull, "-P", here / "perf.db", "-P", here / "perf.db-journal",
        "-e", f"inject=/^{call}:signal=KILL:when={count}", CGANALYZE, "report", status=-9)
    for ending in "", "-journal":
        shutil.copy(f"perf.db{ending}", f"other.db{ending}")
    with closing(sqlite3.connect("other.db")) as stock:
        assert stock.execute("PRAGMA user_version").fetchone() == (1,)
    assert_same_rows(Database("other.db"), Database("old.db"))
    assert top_samples() == clock_samples()


@pytest.mark.slow
def test_many_commands_at_once_upgrade_it_once():
    unpack("perf.db", "old.db")
    commands = [subprocess.Popen([CGANALYZE, "report"], stdout=subprocess.DEVNULL)
                for _ in range(4)]
    assert [command.wait(120) for command in commands] == [0] * 4
    assert_same_rows(Database(), Database("old.db"))


@pytest.mark.privileged
@pytest.mark.parametrize("trouble, message", [
    ("fill", "disk is full"),
    ("fill; truncate -s -600K disk/filler", "disk is full"),
    ("mount -o remount,ro disk", "read-only"),
], ids=["full", "nearly-full", "read-only"])
def test_a_database_that_cannot_be_upgraded_still_gives_reports(trouble, message):
    unpack("old.db", "upgraded.db")
    Path("tmp").mkdir()
    result = on_small_disk(8, f"""
        cp old.db disk/perf.db; {trouble}
        TMPDIR=tmp "$0" report -d disk/perf.db
        ! "$0" drop -d disk/perf.db 1
        ls -A disk tmp > listing""")
    assert result.stdout == cganalyze("report", "-d", "upgraded.db").stdout
    assert message in result.stderr and "temporary copy" in result.stderr
    assert set(Path("listing").read_text().split()) - {"filler"} == {"disk:", "perf.db", "tmp:"}
    assert Path("perf.db").read_bytes() == Path("old.db").read_bytes()


def test_the_sample_of_version_2_has_the_schema_of_a_new_database():
    """If this fails, the schema needs a new version and a migration."""
    shutil.copy(TESTDATA / "cganalyze-v2.db", "perf.db")
    assert report("top")
    assert schema(Database()) == schema(load(TESTDATA / "node.data", db="fresh.db"))
