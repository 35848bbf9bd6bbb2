"""Each report against rows that are known without it."""
import random
import sqlite3
from contextlib import closing

import pytest
from pytest import approx

from support.builder import MS, SECOND, Recording
from support.programs import TESTDATA, cganalyze, load, outside_data, run
from support.reports import (NGINX, PATHS, PROXY, REPORTS, SERVER, answers, arguments, report,
                             rows, shop)

API, SIDECAR, WEB = "shop/api-7d9c/server", "shop/api-7d9c/proxy", "nginx.service"


@pytest.fixture
def db():
    return load(shop().write())


def test_top(db):
    assert report(columns="label cgroup samples percent period_sum cpu_ns context_switches") == [
        (API, PATHS[SERVER], 50, 50, 50 * MS, 52 * MS, 80),
        (WEB, PATHS[NGINX], 25, 25, 25 * MS, 24 * MS, 16),
        ("[idle]", None, 12, 12, 12 * MS, 12 * MS, 0),
        (SIDECAR, PATHS[PROXY], 10, 10, 10 * MS, 10 * MS, 0),
        ("#99", None, 3, 3, 3 * MS, None, None)]


@pytest.mark.parametrize("name", ["node", "churn", "recreated", "per-task", "odd-names"])
def test_top_matches_the_answers_of_real_files(name):
    load(TESTDATA / f"{name}.data")
    found = {}
    for id, idle, samples, weight in report(columns="cgroup_id is_idle samples period_sum"):
        before = found.get(1 if idle else id, (0, 0))
        found[1 if idle else id] = before[0] + samples, before[1] + weight
    assert found == {int(row["cgroup_id"]): (int(row["samples"]), int(row["period_sum"]))
                     for row in answers(TESTDATA / f"{name}.cgroups.tsv")}


@pytest.mark.parametrize("level, expected", [
    ("container", {API: 50, SIDECAR: 10, "[no container]": 25}),
    ("pod", {"shop/api-7d9c": 60, "[no pod]": 25}),
    ("namespace", {"shop": 60, "[no namespace]": 25}),
    ("unit", {WEB: 25, "[no unit]": 60})])
def test_roll_ups_leave_idle_and_nameless_apart(db, level, expected):
    assert dict(report("--by", level, columns="label samples")) == {
        **expected, "[idle]": 12, "#99": 3}


def test_the_pod_with_two_containers_is_rolled_up():
    load(TESTDATA / "node.data")
    assert report("--by", "pod", columns="label samples")[0] == ("pod:92237a12", 738 + 118)


def test_tree(db):
    assert report("tree", columns="depth name own_samples total_samples total_cpu_ns") == [
        (0, "/", 0, 85, 86 * MS),
        (1, "kubepods", 0, 60, 62 * MS),
        (2, "burstable", 0, 60, 62 * MS),
        (3, "shop/api-7d9c", 0, 60, 62 * MS),
        (4, API, 50, 50, 52 * MS),
        (4, SIDECAR, 10, 10, 10 * MS),
        (1, "system.slice", 0, 25, 24 * MS),
        (2, WEB, 25, 25, 24 * MS),
        (0, "[idle]", 12, 12, 12 * MS),
        (0, "#99", 3, 3, None)]
    assert report("tree", "--limit", 2, columns="name") == [("/",), ("kubepods",)]
    assert report("tree", "--cgroup", "/system.slice", columns="depth name total_percent") == [
        (0, "system.slice", 100), (1, WEB, 100)]


def test_tree_with_unnamed_ancestors_and_a_path_made_twice():
    r = Recording()
    for id, path, samples in ((1, "/", 1), (2, "/a", 2), (3, "/a/b/c/d", 4), (4, "/job", 8),
                              (5, "/job/step", 16), (6, "/job", 32), (7, "/job/step", 64)):
        r.cgroup(id, path)
        r.sample(cgroup=id, repeat=samples)
    load(r.write())
    assert report("tree", columns="depth cgroup cgroup_id total_samples") == [
        (0, "/", 1, 127), (1, "/job", 6, 96), (2, "/job/step", 7, 64),
        (1, "/job", 4, 24), (2, "/job/step", 5, 16),
        (1, "/a", 2, 6), (2, "/a/b", None, 4), (3, "/a/b/c", None, 4), (4, "/a/b/c/d", 3, 4)]


def test_symbols(db):
    assert report("symbols", "--limit", 4, columns="label symbol samples percent") == [
        (API, "json_encode", 45, 45), (WEB, "parse", 20, 20), ("[idle]", None, 12, 12),
        (SIDECAR, "forward", 10, 10)]
    assert " [libssl.so] " in cganalyze("report", "symbols").stdout


def test_symbols_are_added_up_before_the_limit():
    r = Recording()
    for cgroup, function, samples in (5, "local", 4), (6, "spread", 3), (7, "spread", 3):
        r.sample(cgroup=cgroup, stack=[function], repeat=samples)
    load(r.write())
    assert report("symbols", "--by", "host", "--limit", 1, columns="symbol samples") == [
        ("spread", 6)]


@pytest.mark.parametrize("window", [[], ["--from", 0]])
def test_a_limit_on_symbols_keeps_the_heaviest(window):
    r = Recording()
    weights = random.Random(1).sample(range(1, 1000), 200)
    for number, weight in enumerate(weights):
        r.sample(cgroup=number % 7 + 2, stack=[f"f{number}"], period=weight)
    load(r.write())
    assert [row["period_sum"] for row in report("symbols", "--limit", 9, *window)] == sorted(
        weights, reverse=True)[:9]


def test_processes(db):
    assert report("processes", "--limit", 2, columns="pid process threads label samples") == [
        (100, "server", 2, API, 50), (300, "nginx", 1, WEB, 25)]


def test_callers_and_callees_count_recursion_once(db):
    def calls(*words):
        return report(*words, columns="symbol samples")

    assert calls("callers", "json_encode") == [("handle", 30), ("log", 15)]
    assert calls("callees", "json_encode") == [("[self]", 45)]
    assert calls("callees", "--symbol", "handle") == [("json_encode", 30), ("[self]", 5)]
    assert calls("callers", "spin") == [("[end of stack]", 3)]
    assert report("callees", "parse", columns="symbol percent") == [("[self]", 80), (None, 20)]
    assert "name a function" in cganalyze("report", "callers", status=2).stderr


def test_a_lambda_is_not_the_function_that_holds_it():
    r = Recording()
    inner = "run(int)::{lambda()#1}::operator()"
    r.sample(stack=[inner, "run", "main"], repeat=3)
    r.sample(stack=[inner, "worker"], repeat=2)
    load(r.write())
    assert report("callers", "run", columns="symbol samples") == [("main", 3)]
    assert report("callees", "run", columns="symbol samples") == [(inner, 3)]
    assert report("callers", inner, columns="symbol samples") == [("run", 3), ("worker", 2)]


def test_timeline(db):
    assert report("timeline", "--param", "buckets=4", "--limit", 2,
                  columns="label bucket_ns period_sums peak_per_second") == [
        (API, SECOND, [30 * MS, 0, 20 * MS, 0], 30 * MS),
        (WEB, SECOND, [0, 25 * MS, 0, 0], 25 * MS)]
    assert "█·▆·" in cganalyze("report", "timeline", "--param", "buckets=4").stdout
    heading, row = cganalyze("report", "timeline", "--from", 1, "--to", 3).stdout.splitlines()[1:3]
    assert "|1.00s    |1.50s    |2.00s    |2.50s" in heading
    assert WEB in row and row.index("█") == heading.index("|1.00s")


def test_counts_tell_scaled_from_exact_and_uncounted_from_zero():
    r = Recording(duration=2 * SECOND)
    r.counts("cpu-clock", {5: 900 * MS, 6: 100 * MS})
    r.counts("page-faults", {5: 30})
    r.counts("cycles", {5: 1000}, running=SECOND // 4)
    r.counts("instructions", {5: 6000})
    r.counts("cycles", {6: 0}, running=0)
    r.counts("instructions", {6: 10})
    load(r.write())
    assert report("counts", columns="cgroup_id event value value_per_second scaled ipc") == [
        (5, "cpu-clock", 900 * MS, 450 * MS, 0, None), (5, "page-faults", 30, 15, 0, None),
        (5, "cycles", 4000, 2000, 1, None), (5, "instructions", 6000, 3000, 0, 1.5),
        (6, "cpu-clock", 100 * MS, 50 * MS, 0, None), (6, "page-faults", 0, 0, 0, None),
        (6, "cycles", None, None, 0, None), (6, "instructions", 10, 5, 0, None)]
    assert report(columns="page_faults cycles ipc scaled") == [
        (30, 4000, 1.5, 1), (0, None, None, 0)]
    assert report("counts", "--event", "page-faults", columns="value") == [(30,), (0,)]
    table = cganalyze("report", "counts").stdout
    assert "~4,000" in table and "not counted" in table and "~6,000" not in table


def test_a_rate_leaves_out_recordings_that_did_not_count_the_event():
    first, second = (Recording(duration=2 * SECOND, unix_ns=(10 + at) * SECOND) for at in (0, 2))
    first.counts("page-faults", {5: 30})
    for r in first, second:
        r.counts("cpu-clock", {5: 900 * MS})
    load(first.write("1.data"), second.write("2.data"))
    assert report("counts", columns="event value value_per_second") == [
        ("page-faults", 30, 15), ("cpu-clock", 1800 * MS, 450 * MS)]


def test_top_leaves_out_what_only_another_counter_knows():
    r = Recording()
    r.counts("cpu-clock", {6: MS})
    r.counts("cpu-migrations", {5: 3}, method="perf")
    load(r.write())
    assert report(columns="cgroup_id") == [(6,)]


def test_offcpu(db):
    assert report("offcpu", columns="label process symbol offcpu_ns percent") == [
        (API, "server", "wait_for_db", 600 * MS, 75), (WEB, "nginx", "poll", 200 * MS, 25)]


def test_waits(db):
    assert report("waits", columns="label cause other_label wait_ns percent") == [
        (SIDECAR, "neighbour", WEB, 90 * MS, 90), (API, "quota", None, 40 * MS, 100),
        (SIDECAR, "wakeup", None, 10 * MS, 10)]
    assert report("waits", "--by", "pod", "--limit", 1, columns="label other_label percent") == [
        ("shop/api-7d9c", "[no pod]", approx(100 * 90 / 140))]


def test_a_pod_is_not_its_own_neighbour():
    r = shop()
    r.cgroup(22, "/system.slice/cron.service")
    r.wait(SERVER, "neighbour", 7 * MS, other=PROXY)
    r.wait(SERVER, "self", 2 * MS)
    r.wait(NGINX, "neighbour", 3 * MS, other=22)
    load(r.write())
    columns = "label cause other_label wait_ns"
    assert (API, "neighbour", SIDECAR, 7 * MS) in report("waits", columns=columns)
    assert report("waits", "--by", "pod", columns=columns)[3:] == [
        ("shop/api-7d9c", "self", None, 9 * MS), ("[no pod]", "neighbour", "[no pod]", 3 * MS)]
    assert report("waits", "--by", "host", columns=columns)[0] == ("[all]", "self", None, 102 * MS)


def test_lifetimes(db):
    assert report("lifetimes", columns="label created_at removed_ns lifetime_ns samples") == [
        (SIDECAR, "2023-11-14T22:13:20.400Z", 3 * SECOND, 2600 * MS, 10)]
    assert report("lifetimes", "--from", 1, "--to", 2) == []


def test_missing(db):
    (row,) = report("missing", "--cgroup", WEB)
    assert (row["dso"], row["build_id"], row["samples"], row["percent"]) == (
        "/opt/gone/libssl.so", "ab" * 20, 5, 20)
    assert "--symfs" in row["remedy"]


def test_health_and_which_reports_mention_a_diagnostic():
    r = shop()
    r.diagnostic("wakeups_dropped", 7, affects="waits", detail="raise the map's size")
    load(r.write())
    health = {row["name"]: row for row in report("health")}
    assert [health["wakeups_dropped"][key] for key in ("status", "count", "detail")] == [
        "warning", 7, "raise the map's size"]
    assert health["samples_without_path"]["count"] == 3
    assert health["samples_without_symbol"]["count"] == 5 + 12
    assert "raise the map's size (wakeups_dropped: 7)" in cganalyze("report", "waits").stderr
    assert "wakeups_dropped" not in cganalyze("report", "top").stderr


def test_a_file_without_cgroup_ids_reports_with_a_hint():
    load(TESTDATA / "no-cgroups.data")
    assert sum(row["samples"] for row in report()) == 1041
    assert "--all-cgroups" in cganalyze("report").stderr


@pytest.mark.parametrize("words, reason", [
    (["waits"], "--waits"), (["offcpu"], "--off-cpu"), (["counts"], "cgrec"),
    (["callers", "no_such_function"], "no stack has"), (["top", "--from", 99], "at that time")])
def test_an_empty_report_says_why(words, reason):
    load(TESTDATA / "node.data")
    result = cganalyze("report", *words)
    assert result.stdout == "" and reason in result.stderr


@pytest.mark.parametrize("folder", ["RECORDINGS_DIR", "CORPUS_DIR"])
@pytest.mark.slow
def test_every_report_on_every_file_gives_rows_or_a_reason(folder):
    for path in sorted(outside_data(folder).glob("*.data")):
        load(path)
        for name in REPORTS:
            result = cganalyze("report", *arguments(name))
            assert result.stdout or "no rows: " in result.stderr, (path.name, name)


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.slow
def test_a_report_describes_itself_and_its_sql_runs_anywhere(db, tmp_path, name):
    assert f"\n{name} " in "\n" + cganalyze("report", "--list").stdout
    manual = cganalyze("report", name, "--help").stdout
    expected = report(*arguments(name), "--to", 3.7)
    assert expected and all(column in manual for column in expected[0])

    sql = cganalyze("report", *arguments(name), "--to", 3.7, "--show-sql").stdout
    assert run("sqlite3", "-bail", db.path, input=sql).stdout.count("\n") == len(expected)
    if name != "timeline":  # whose array is text to SQLite
        assert rows("sql", sql) == expected
    (tmp_path / "copy.sql").write_text(cganalyze("report", name, "--show-sql").stdout)
    assert report("copy.sql", *arguments(name)[1:], "--to", 3.7) == expected


def test_a_users_file_gets_selections_parameters_and_filters(db, tmp_path):
    (tmp_path / "mine.sql").write_bytes(
        b"\xef\xbb\xbf-- Mine; really\r\nwith heavy as (select * from main_samples)\r\n"
        b"select count(*) * :factor as n, ':cgroup owners;' as text from heavy;\r\n-- done")
    assert report("mine.sql", "--cgroup", WEB, "--param", "factor=2") == [
        {"n": 50, "text": ":cgroup owners;"}]
    (tmp_path / "mac.sql").write_bytes(b"-- Mine\rselect 1 as n\r")
    assert report("mac.sql") == [{"n": 1}]
    (tmp_path / "empty.sql").write_text("-- nothing yet\n")
    assert "no SQL statement" in cganalyze("report", "empty.sql", status=1).stderr
    (tmp_path / "plain.sql").write_text("select sample_id from samples")
    assert len(report("plain.sql", "--limit", 3)) == 3
    assert "does not take --cgroup" in cganalyze("report", "plain.sql", "--cgroup", "/",
                                                 status=2).stderr
    (tmp_path / "bad.sql").write_text("delete from recordings")
    assert "--write" in cganalyze("report", "bad.sql", status=1).stderr


def steps(db, sql):
    """How many hundred instructions SQLite takes: a cost that no load on the machine moves."""
    hundreds = []
    with closing(sqlite3.connect(db.path)) as connection:
        connection.set_progress_handler(lambda: hundreds.append(1), 100)
        connection.executescript(sql)
    return len(hundreds)


def crowd(cgroups, repeat=1):
    r = Recording()
    ids = range(2, 2 + cgroups)
    r.event("cpu-clock")
    asleep = r.event("offcpu-time")
    for id in ids:
        r.cgroup(id, f"/group{id // 10}/job{id // 2}")
        r.sample(cgroup=id, pid=id, stack=[f"f{id}", "main", 0x1000], repeat=repeat)
        r.sample(asleep, cgroup=id, pid=id, stack=[f"f{id}"])
        r.wait(id, "neighbour", MS, other=id + 1, end=r.now)
    r.counts("cpu-clock", dict.fromkeys(ids, MS), end=r.now)
    r.counts("page-faults", dict.fromkeys(ids[::2], 1), end=r.now)
    return load(r.write(), db=f"{cgroups}x{repeat}.db")


@pytest.mark.slow
def test_costs_grow_linearly_and_the_main_reports_read_no_samples():
    small, large, dense = crowd(100), crowd(1000), crowd(100, repeat=20)
    for name in REPORTS:
        for filters in [], ["--from", 0, "--cgroup-glob", "*"][:2 if name == "recordings" else 4]:
            sql = cganalyze("report", *arguments(name), *filters, "--show-sql").stdout
            assert steps(large, sql) <= 12 * steps(small, sql) + 10, (name, filters)
            if name in ("top", "tree", "symbols", "processes") and not filters:
                assert steps(dense, sql) <= steps(small, sql) + 1, name


def test_a_window_costs_no_more_beside_other_data():
    names = "top", "symbols", "callers", "calls", "timeline", "waits", "offcpu", "missing"
    db = load(shop().write())
    texts = {name: cganalyze("report", *arguments(name), "--to", 2, "--show-sql").stdout
             for name in names}
    alone = {name: steps(db, sql) for name, sql in texts.items()}
    later = Recording(unix_ns=1_700_009_000 * SECOND)
    for number in range(3000):
        later.sample(stack=[f"f{number}", "main"])
    load("--append", later.write("later.data"))
    for name, sql in texts.items():
        assert steps(db, sql) <= 1.1 * alone[name] + 5, name
