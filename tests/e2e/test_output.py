"""Tables, CSV, TSV and JSON, with names that try to be more than text."""
import csv
import io
import signal
import subprocess
import unicodedata

import pytest

from support.builder import SECOND, Recording
from support.programs import CGANALYZE, TESTDATA, cganalyze, load
from support.reports import REPORTS, answers, arguments, report, rows, shop
from support.terminal import Terminal

HOSTILE = b"=\x1b[2J\xff\xe2\x80\xae\"a,b\"\tc\nd"
ENDLESS = "with recursive n(i) as (values (1) union all select i + 1 from n) select i from n"


def on_terminal(*words, **settings):
    with Terminal(CGANALYZE, *words, **settings) as terminal:
        return terminal.rest()


def table_lines(*words, **settings):
    return [line for line in on_terminal(*words, NO_COLOR="1", **settings).splitlines()
            if not line.startswith("cganalyze: ")]


def width(text):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@pytest.mark.parametrize("columns", [80, 160])
def test_every_table_fits_the_terminal(columns):
    load(shop().write(), TESTDATA / "odd-names.data")
    for name in REPORTS:
        lines = table_lines("report", *arguments(name), columns=columns)
        assert lines and max(map(width, lines)) <= columns, name


def test_wide_characters_line_up_and_long_names_lose_their_middle():
    load(TESTDATA / "odd-names.data")
    lines = table_lines("sql", "select path, 'end' as e from cgroups where path like '/odd/%'")
    assert any("日本語-🚀" in line for line in lines)
    assert {width(line) for line in lines[1:]} == {80}
    assert any(line.startswith("/odd/nnn") and "n…n" in line for line in lines)
    assert "n" * 255 in cganalyze("report").stdout


def test_units_bars_and_colour():
    load(shop().write())
    assert cganalyze("report").stdout.splitlines()[2].split()[:9] == [
        "50.0%", "████", "50", "50.0", "ms", "52.0", "ms", "80", "shop/api-7d9c/server"]
    assert "\x1b[" in on_terminal("report")
    assert "\x1b" not in on_terminal("report", NO_COLOR="1") + cganalyze("report").stdout


def test_ids_are_shown_where_names_repeat():
    load(TESTDATA / "recreated.data")
    assert {"4284", "4301", "4318"} <= set(cganalyze("report").stdout.split())


def test_only_a_table_on_a_terminal_stops_early():
    load(TESTDATA / "churn.data")
    screen = on_terminal("report", lines=30)
    assert "--limit 0 shows all" in screen and screen.count("\n") < 30
    for text in (on_terminal("report", "--limit", 0), on_terminal("report", "--format", "csv"),
                 cganalyze("report").stdout):
        assert text.count("\n") > 200


def test_odd_names_survive_each_format():
    load(TESTDATA / "odd-names.data")
    paths = {row["path"] for row in answers(TESTDATA / "odd-names.cgroups.tsv")}
    assert {row["cgroup"] for row in report()} == paths | {None}
    for name, dialect in ("csv", {}), ("tsv", {"delimiter": "\t", "quoting": csv.QUOTE_NONE}):
        text = cganalyze("report", "--format", name).stdout
        assert {row["cgroup"] for row in csv.DictReader(io.StringIO(text), **dialect)} == (
            paths | {""})


@pytest.mark.slow
def test_hostile_names_stay_text():
    r = Recording()
    r.cgroup(5, b"/" + HOSTILE)
    r.comm(100, HOSTILE[:15])
    r.sample(cgroup=5, stack=[b"main\x1b\xff", "main"])
    load(r.write())
    for name in REPORTS:
        for format in "table", "csv", "tsv", "json":
            result = cganalyze("report", *arguments(name), "--format", format, text=False)
            assert not {"\x1b", "\u202e"} & set((result.stdout + result.stderr).decode())
    assert report("tree")[1]["name"] == '=\x1b[2J\\xff\u202e"a,b"\tc\nd'
    text = cganalyze("report", "tree", "--format", "csv").stdout
    assert list(csv.DictReader(io.StringIO(text)))[1]["name"] == (
        "'=\\x1b[2J\\xff\\xe2\\x80\\xae\"a,b\"\tc\nd")
    sql = cganalyze("report", "--show-sql", "--cgroup",
                    (b"/" + HOSTILE).decode(errors="surrogateescape")).stdout
    assert "\x1b" not in sql and rows("sql", sql, columns="samples") == [(1,)]


def test_values_are_exact():
    load(Recording().write())
    query = ("select 9223372036854775807 as i, -5 as n, 0.1 + 0.2 as r, 2.0 as w, null as z, "
             "'' as e, x'00ff' as b, '-5' as t, ' @x;y' as f")
    assert list(rows("sql", query)[0].values()) == [
        2**63 - 1, -5, 0.1 + 0.2, 2.0, None, "", "00ff", "-5", " @x;y"]
    assert cganalyze("sql", query, "--format", "csv").stdout == (
        "i,n,r,w,z,e,b,t,f\n"
        "9223372036854775807,-5,0.30000000000000004,2.0,,\"\",00ff,'-5,\"' @x;y\"\n")
    assert cganalyze("sql", query, "--format", "tsv").stdout.endswith("\t\t\t00ff\t-5\t @x;y\n")
    assert rows("sql", "select 1 where 0") == []


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_rows_stream_and_a_closed_pipe_ends_them_quietly(format):
    load(Recording().write())
    with subprocess.Popen([CGANALYZE, "sql", ENDLESS, "--format", format], restore_signals=False,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(100_000)) == 100_000
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == -signal.SIGPIPE


def test_a_full_disk_is_an_error():
    load(Recording().write())
    with open("/dev/full", "w") as full:
        result = subprocess.run([CGANALYZE, "sql", ENDLESS], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"No space left" in result.stderr


def test_counts_in_a_window_that_cuts_an_interval_are_called_estimates():
    r = Recording(duration=2 * SECOND)
    r.sample(at=SECOND)
    r.counts("cpu-clock", {1: SECOND}, start=SECOND, end=2 * SECOND)
    load(r.write())
    assert "estimates" in cganalyze("report", "--to", 1.5).stderr
    assert "estimates" not in cganalyze("report", "--from", 1, "--to", 2).stderr


@pytest.mark.parametrize("words, status, hint", [
    (["report", "callers", "json"], 0, "did you mean json_encode"),
    (["report", "--event", "page-faults"], 0, "counted but not sampled"),
    (["report", "--recording", 1, "--from", 99], 0, "count from its start"),
    (["report", "perf.db"], 2, "put -d before it"),
    (["-d", "perf.db", "report"], 2, "follow the command"),
])
def test_common_slips_get_a_hint(words, status, hint):
    load(TESTDATA / "cgrec-v1.data")
    assert hint in cganalyze(*words, status=status).stderr
