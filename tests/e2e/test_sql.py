"""cganalyze sql, its prompt, and the queries of the cookbook."""
import re
import shutil
from pathlib import Path

import pytest

from support.builder import SECOND
from support.programs import CGANALYZE, ROOT, TESTDATA, cganalyze, load
from support.reports import rows, shop
from support.terminal import Terminal

RECIPES = dict(re.findall(r"^## (.*?)$.*?^```sql\n(.*?)^```",
                          (ROOT / "docs/cookbook.md").read_text(), re.M | re.S))


@pytest.fixture
def db():
    return load(shop().write())


def test_parameters_are_bound_by_type(db):
    values = ["a=12", "b=-1.5", "c=007", "d='12'", ":e=x'; drop table events; --", "f=1e5", "g="]
    assert rows("sql", "select :a a, @b b, $c c, :d d, :e e, :f f, :g g",
                *(f"--param={value}" for value in values)) == [
        {"a": 12, "b": -1.5, "c": "007", "d": "12", "e": "x'; drop table events; --", "f": "1e5",
         "g": ""}]
    assert "--param pod=VALUE" in cganalyze("sql", "select :pod", status=1).stderr


def test_files_as_editors_save_them(db):
    script = ("\ufeff-- two; results\r\ncreate temp view v as select ';' as a;;\r\n\r\n"
              "select a from v; /* and */ select 2 as b\r\n-- the end")
    Path("q.sql").write_bytes(script.encode())
    assert cganalyze("sql", "-f", "q.sql", "--format", "tsv").stdout == "a\n;\nb\n2\n"
    assert cganalyze("sql", "--format", "tsv", input=script).stdout == "a\n;\nb\n2\n"
    Path("q.sql").write_text(script, encoding="utf-16")
    assert "not UTF-8" in cganalyze("sql", "-f", "q.sql", status=1).stderr
    Path("q.sql").write_text("-- one\nselect 1,\n  nonsense\nfrom samples")
    assert "q.sql:3: no such column: nonsense" in cganalyze("sql", "-f", "q.sql", status=1).stderr


@pytest.mark.parametrize("statement", [
    "delete from events", "drop view samples", "pragma user_version = 9", "vacuum",
    "pragma query_only = 0; delete from events", "pragma journal_mode = wal", "analyze",
    "vacuum into 'new.db'", "pragma query_only = 0; /**/ VACUUM main INTO 'new.db'",
    "attach 'new.db' as n; create table n.t (a)",
    "attach 'file:new.db?mode=rwc' as n; create table n.t (a)",
    "attach 'other.db' as o; delete from o.events",
    "attach 'file:other.db?mode=rw' as o; delete from o.events"])
def test_no_file_changes_without_write(db, tmp_path, statement):
    shutil.copy(db.path, "other.db")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    cganalyze("sql", statement, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_another_database_can_be_read(db):
    shutil.copy(db.path, "other.db")
    assert rows("sql", "attach 'other.db' as o; select count(*) n from o.events") == [{"n": 3}]


def test_write_is_all_or_nothing(db):
    cganalyze("sql", "--write", "create table notes (a); insert into notes values (1)")
    cganalyze("sql", "--write", "insert into notes values (2); nonsense", status=1)
    assert "COMMIT" in cganalyze("sql", "--write", "begin; delete from notes", status=1).stderr
    assert db.column("select a from notes") == [1]


def test_schema_explains_the_columns(db):
    assert "One row per sample" in cganalyze("sql", ".schema samples").stdout
    assert {"samples", "cgroups", "waits"} <= set(cganalyze("sql", ".tables").stdout.split())


def test_the_prompt(db, home):
    with Terminal(CGANALYZE, "sql", NO_COLOR="1") as terminal:
        def enter(keys, prompt="sql> "):
            terminal.type(keys)
            return terminal.until_prompt("\n" + prompt)

        terminal.until_prompt("sql> ")
        assert "no such table" in enter("select * from nowhere;\n")
        enter("sele\t count(*) * 1000 from stack_fr\t\n", prompt="...> ")
        assert "\n0\r" in enter("where 0;\n").replace(" ", "")
        terminal.type("select cgroup_\t")
        terminal.until("cgroup_key  cgroup_label")
        terminal.until("sql> select cgroup_")
        terminal.until_asleep()
        enter("\x03")
        terminal.type("with recursive n(i) as (values (1) union all select i + 1 from n) "
                      "select i from n where i <= 1001;\n")
        terminal.until("1001\r\n")
        assert "interrupted" in enter("\x03")
        enter("select 6 * 7;\n")
        terminal.type("\x04")
        terminal.rest()
    with Terminal(CGANALYZE, "sql") as terminal:
        terminal.until_prompt("sql> ")
        terminal.type("\x1b[A\n")
        terminal.until("42")
        terminal.until_prompt("sql> ")
        terminal.type(".quit\n")
        terminal.rest()


def test_percentile_and_regexp(db):
    numbers = "(select value as x from json_each('[40, 10, null, 20, 30]'))"
    assert rows("sql", f"select percentile(x, 0) a, percentile(x, 50) b, percentile(x, 90) c, "
                       f"percentile(x, 100) d, percentile(null, 5) e from {numbers}") == [
        {"a": 10, "b": 25, "c": pytest.approx(37), "d": 40, "e": None}]
    assert rows("sql", "select count(*) n from samples where symbol regexp '^(json|for)'") == [
        {"n": 55}]
    for query, message in (("percentile(1, 101)", "0 to 100"), ("percentile('a', 1)", "a number"),
                           ("'a' regexp '('", "cannot read the expression '('")):
        assert message in cganalyze("sql", f"select {query}", status=1).stderr


def recipe_rows(database):
    return {title: [list(row.values()) for row in rows("sql", sql, "-d", database, "--param",
                                                       "function=json_encode")]
            for title, sql in RECIPES.items()}


def test_the_cookbook(db):
    load("--append", TESTDATA / "multi.data")
    assert len(RECIPES) >= 12
    first = {title: found[0] for title, found in recipe_rows("perf.db").items()}
    assert first["Which containers were throttled?"][:3] == ["shop/api-7d9c/server", 0.2, 25.0]
    assert first["Who is the noisy neighbour?"] == ["nginx.service", 90.0, 1]
    assert first["Which cgroups spend time under a function?"] == ["shop/api-7d9c/server", 45]


def test_the_cookbook_on_a_series(db):
    """Three files give the rows of one, with larger sums, unless a row is a moment in time."""
    start = 1_700_000_000 * SECOND
    load(*(shop(unix_ns=start + 4 * n * SECOND).write(f"{n}.data") for n in range(3)), db="3.db")
    one, three = recipe_rows("perf.db"), recipe_rows("3.db")
    by_moment = {"Who led in each second, by the wall clock?", "What were the longest sleeps?"}
    for title in RECIPES:
        assert len(three[title]) == len(one[title]) * (3 if title in by_moment else 1), title
        if title not in by_moment:
            for old, new in zip(one[title], three[title]):
                for a, b in zip(old, new):
                    assert b == a or b == pytest.approx(3 * a) or "interval" in title, title
    assert three["Who is the noisy neighbour?"] == [["nginx.service", 270.0, 1]]
    assert three["What are the hottest whole stacks?"][0] == [
        "shop/api-7d9c/server", 90, "json_encode < handle < main"]
    assert three["Which cgroups used the most CPU?"][0] == ["shop/api-7d9c/server", 0.156]
