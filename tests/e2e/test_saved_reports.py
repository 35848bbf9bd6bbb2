"""Reports that users saved from release 1's --show-sql, and files with :parameters."""
import json
from pathlib import Path

import pytest

from support.programs import TESTDATA, cganalyze, load, run
from support.reports import arguments, report, rows, shop

SAVED = sorted((TESTDATA / "show-sql-v1").glob("*.sql"))


def same_columns(objects, like):
    """Today's rows may have more columns."""
    return [{name: row[name] for name in like[0]} for row in objects]


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_the_text_of_release_1_gives_the_rows_of_today(path):
    db = load(shop().write())
    words = arguments(path.stem)
    window = ["--from", 0.2, "--to", 3.9]
    narrowed = [] if path.stem == "recordings" else ["--cgroup", "/kubepods"]
    for filters in [], window, narrowed:
        saved = report(path, *words[1:], *filters)
        today = report(*words, *filters)
        if path.stem == "health":  # which has gained checks
            today = [row for row in today if row["name"] in {old["name"] for old in saved}]
        assert (saved or filters) and saved == (same_columns(today, saved) if saved else today)
    if len(words) == 1:
        stock = run("sqlite3", "-bail", "-json", db.path, input=path.read_text()).stdout
        assert len(json.loads(stock)) == len(report(path))


def test_a_saved_report_keeps_its_values_until_the_command_line_gives_others():
    load(shop().write())
    Path("mine.sql").write_text(cganalyze("report", "callers", "json_encode", "--from", 1,
                                          "--show-sql").stdout)
    assert report("mine.sql", columns="symbol samples") == [("log", 15)]
    assert report("mine.sql", "--from", 0, "--to", 1, columns="symbol samples") == [("handle", 30)]


def test_parameters_and_selections_in_several_statements():
    load(shop().write())
    Path("mine.sql").write_text("""
        CREATE TEMP TABLE mine AS SELECT * FROM selected_samples WHERE pid = :pid;
        SELECT count(*) AS samples, :cgroup AS cgroup, :to_ns AS to_ns FROM mine;""")
    words = ["mine.sql", "--param", "pid=300", "--cgroup", "/system.slice", "--to", 1.2]
    expected = [{"samples": 20, "cgroup": "/system.slice", "to_ns": 1_200_000_000}]
    assert report(*words) == expected
    assert rows("sql", cganalyze("report", *words, "--show-sql").stdout) == expected


def test_a_users_table_does_not_stand_in_for_a_selection():
    load(shop().write())
    before = report()
    cganalyze("sql", "--write", "CREATE TABLE filters (a); CREATE TABLE report_lines (a); "
                                "CREATE VIEW main_events AS SELECT 1")
    assert report() == before


@pytest.mark.parametrize("selection, time", [
    ("main_samples", "axis_ns"), ("selected_samples", "axis_ns"), ("selected_counts", "start_ns"),
    ("selected_waits", "start_ns")])
def test_no_column_of_a_selection_takes_the_place_of_an_alias(selection, time):
    load(shop().write())
    Path("mine.sql").write_text(f"""SELECT {time} / 2000000000 AS bucket, count(*) AS samples
                                    FROM {selection} GROUP BY bucket HAVING samples > 1""")
    assert report("mine.sql", columns="bucket") == [(0,), (1,)]


def test_a_users_table_is_not_hidden_silently():
    load(shop().write())
    cganalyze("sql", "--write", "CREATE TABLE filters AS SELECT 'mine' AS cgroup")
    Path("hidden.sql").write_text("SELECT cgroup FROM Filters")
    Path("mine.sql").write_text("SELECT cgroup FROM main.filters")
    assert "write main.filters" in cganalyze("report", "hidden.sql").stderr
    assert "main.filters" not in "".join(cganalyze("report", name).stderr
                                         for name in ("mine.sql", "top"))
    assert report("mine.sql", columns="cgroup") == [("mine",)]
