"""The filters that all reports share, on one recording and across several."""
import os

import pytest

from support.builder import MS, SECOND, Recording
from support.programs import TESTDATA, cganalyze, load
from support.reports import PROXY_ID, SERVER_ID, UID, report, shop

START = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z


def samples(*filters, name="top"):
    return sum(row["samples"] for row in report(name, *filters))


def test_cgroup_is_a_literal_path_with_its_descendants():
    load(TESTDATA / "odd-names.data")
    for spelling in ("/odd/app", "/odd/app/", "odd/app", "//odd//app", " /odd/app\r\n",
                     "/sys/fs/cgroup/odd/app", "/sys/fs/cgroup/unified/odd/app"):
        assert samples("--cgroup", spelling) == 58 + 84, spelling
    assert samples("--cgroup", "/odd/100%_done") == 76
    assert samples("--cgroup", "/odd/it's \"quoted\"") == 59
    assert samples("--cgroup", "/") == samples()
    assert samples("--cgroup-glob", "/odd/100?_done") == 76 + 49
    assert samples("--cgroup", "/odd/app", "--cgroup-glob", "*child") == 84


def test_cgroup_takes_the_names_that_reports_show():
    load(shop().write())
    for name, expected in (("shop/api-7d9c/server", 50), ("shop/api-7d9c", 60), ("shop", 60),
                           ("nginx.service", 25), ("#99", 3), (SERVER_ID[:12], 50), ("B2B2", 10),
                           (f"containerd://{PROXY_ID}", 10), (UID, 60), (UID[:8], 60),
                           (UID.replace("-", "_"), 60)):
        assert samples("--cgroup", name) == expected, name


def test_a_short_id_that_two_containers_share_is_refused():
    r = shop()
    r.cgroup(30, f"/docker/a1a1{'0' * 60}")
    r.sample(cgroup=30)
    load(r.write())
    assert "2 ids begin with a1a1" in cganalyze("report", "--cgroup", "a1a1", status=1).stderr


def test_events_are_shown_one_at_a_time():
    load(shop().write())
    assert set(report(columns="event unit")) == {("cpu-clock", "ns")}
    assert "another: page-faults, offcpu-time" in cganalyze("report").stderr
    assert report("--event", "page-faults", columns="unit samples period_sum")[0] == (
        "count", 4, 28)
    assert "counted but not sampled" in cganalyze("report", "symbols", "--event",
                                                  "context-switches").stderr


def test_an_event_needs_no_modifiers():
    r = Recording()
    r.event("cycles:u"), r.event("cycles:k")
    r.sample(r.events[0]), r.sample(r.events[1]), r.sample(r.event("instructions:P"), repeat=3)
    load(r.write())
    assert samples("--event", "Instructions") == 3
    assert "cycles:u, cycles:k" in cganalyze("report", "--event", "cycles", status=1).stderr


@pytest.mark.parametrize("sampled", ["page-faults/freq=999/", "page-faults:u"])
def test_a_name_stands_for_both_the_counted_and_the_sampled_event(sampled):
    r = Recording(duration=SECOND)
    r.sample(r.event("cpu-clock"))
    r.sample(r.event(sampled), stack=["touch"], repeat=3)
    r.counts("page-faults", {5: 700}, 0, SECOND)
    load(r.write())
    assert report("symbols", "--event", "page-faults", columns="event samples") == [(sampled, 3)]
    assert report("counts", "--event", "page-faults", columns="value") == [(700,)]
    assert "not sampled" not in cganalyze("report", "--event", "page-faults").stderr


@pytest.mark.parametrize("name", ["top", "symbols", "processes", "timeline"])
def test_windows_are_half_open(name):
    load(shop().write())
    assert samples("--to", "0.010", name=name) == 9
    assert samples("--from", "10ms", name=name) == 91
    assert samples("--from", 0, name=name) == 100


def test_a_window_takes_its_part_of_an_interval():
    load(shop().write())
    assert report("counts", "--from", 1, "--to", 2.5, "--limit", 1,
                  columns="value value_per_second") == [(19.5 * MS, 13 * MS)]
    assert report("waits", "--to", 1, "--limit", 1, columns="wait_ns") == [(22.5 * MS,)]


@pytest.mark.parametrize("time", [
    "2023-11-14T22:13:22Z", "2023-11-14 23:13:22+01:00", "2023-11-14t17:13:21,9-0500",
    "2023-11-15T07:13:22", "07:13:22", "7:13:21.9", "22:13:22Z", "17:13:22-05:00", "-2s", "-2000ms",
    "20231114T221322.000Z", "/var/lib/cgrec/perf.data.20231114T221321.900Z"])
def test_wall_clock_times(monkeypatch, time):
    monkeypatch.setitem(os.environ, "TZ", "JST-9")
    load(shop().write())
    assert samples("--from", time) == 35


@pytest.mark.parametrize("window, hours", [
    (["--from", "03:00"], [50, 51]),  # the latest one
    (["--from", "23:00", "--to", "01:00"], [46, 47]),
    (["--from", "04:00", "--to", "06:00"], [51]),  # which ends after the data
    (["--from", "05:00", "--to", "07:00"], [28, 29]),
    (["--from", "02:00", "--to", "2023-11-15T04:00"], [1, 2]),
    (["--from", "-1d", "--to", "-22h"], [28, 29])])
def test_a_time_of_day_takes_its_date_from_the_data(monkeypatch, window, hours):
    """The data lasts from 01:00 until 04:30 two days later, with a sample in each hour."""
    monkeypatch.setitem(os.environ, "TZ", "UTC")
    hour = 3600 * SECOND
    r = Recording(duration=51 * hour + hour // 2, unix_ns=1_700_010_000 * SECOND)
    for number in range(52):
        r.sample(at=number * hour + 1, pid=1000 + number)
    load(r.write())
    assert sorted(row["pid"] - 1000 for row in report("processes", *window)) == hours


def test_a_time_of_day_outside_the_data_is_the_nearest(monkeypatch):
    monkeypatch.setitem(os.environ, "TZ", "UTC")
    load(shop().write())
    assert samples("--from", "22:00") == samples("--to", "23:00") == 100
    assert samples("--from", "23:00") == samples("--to", "22:00") == 0


@pytest.mark.parametrize("words, status, message", [
    (["--event", "cycels"], 1, "the events are: cpu-clock"),
    (["--recording", "7"], 1, "the database has 1 ("),
    (["--cgroup", "NGINX"], 1, "did you mean nginx.service?"),
    (["--cgroup", "/system"], 1, "no cgroup matches '/system'"),
    (["--cgroup-glob", "*apache*"], 1, "no cgroup matches '*apache*'"),
    (["--cgroup", "/a", "--cgroup", "/b"], 2, "only once"),
    (["--from", "2023-11-14T22:13:22Z"], 1, "no wall-clock time"),
    (["--from", "2023-02-30"], 2, "cannot read the time"),
    (["--from", "1,5"], 2, "cannot read the time"),
    (["--from", "2", "--to", "1"], 2, "earlier than"),
    (["--limit", "-1"], 2, "whole number"),
    (["--by", "team"], 2, "container, pod"),
    (["tree", "--by", "pod"], 2, "does not take --by"),
    (["timeline", "--param", "bukcets=4"], 2, "does not take --param bukcets"),
    (["--format", "xml"], 2, "table, csv, tsv or json"),
    (["tpo"], 2, "--list"),
    ([str(TESTDATA / "node.data")], 2, "cganalyze load "),
    (["why", str(TESTDATA / "node.data")], 2, "cganalyze load "),
    (["--from", "25:00"], 2, "cannot read the time"),
    (["gone.sql"], 1, "cannot read gone.sql")])
def test_refusals(words, status, message):
    load(TESTDATA / "node.data")
    result = cganalyze("report", *words, status=status)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.fixture
def fleet():
    """A series of two on one host, its next boot, and another host: all with the same ids."""
    load(shop(hostname="a").write("1.data"),
         shop(hostname="a", unix_ns=START + 4 * SECOND).write("2.data"),
         shop(hostname="a", unix_ns=START + 60 * SECOND, boot_id="later").write("3.data"),
         shop(hostname="b", unix_ns=START + SECOND, boot_id="other").write("4.data"))


def test_one_cgroup_is_one_line_and_other_boots_stay_apart(fleet):
    server = ["--cgroup", "shop/api-7d9c/server"]
    for name in "top", "processes":
        assert sorted(report(name, *server, columns="host recording_id samples")) == [
            ("a", 1, 100), ("a", 3, 50), ("b", 4, 50)]
    assert report("symbols", "--limit", 1, columns="symbol samples") == [("json_encode", 90)]
    assert report(*server, "--by", "pod", columns="host samples") == [("a", 150), ("b", 50)]
    assert [row["total_samples"] for row in report("tree") if row["name"] == "/"] == [170, 85, 85]
    assert {row["value_per_second"] for row in report("counts", *server, "--event",
                                                      "cpu-clock")} == {13 * MS}
    assert {"HOST", "RECORDING"} <= set(cganalyze("report", *server).stdout.split())
    assert "HOST" not in cganalyze("report", "--recording", 2).stdout


def test_time_spans_recordings_by_the_wall_clock(fleet):
    assert report("recordings", columns="recording_id start_ns") == [
        (1, 0), (4, SECOND), (2, 4 * SECOND), (3, 60 * SECOND)]
    assert sorted(report("--from", 4, "--to", 4.1, "--by", "host",
                         columns="host label samples period_sum"))[:2] == [
        ("a", "[all]", 30, 30 * MS), ("a", "[idle]", 0, 0)]
    assert samples("--from", 4, "--to", 4.1) == 30 + 12
    assert samples("--from", "2023-11-14T22:14:00Z") == 100
    assert samples("--recording", 3, "--to", 0.1) == 30


def test_a_report_in_the_place_of_a_command_is_pointed_out():
    assert "'cganalyze report why'" in cganalyze("why", status=2).stderr


def test_a_recording_that_is_newer_than_the_database_is_pointed_out():
    load(shop().write())
    assert "newer" not in cganalyze("report").stderr
    os.utime("perf.db", (0, 0))
    assert "perf.data is newer than perf.db" in cganalyze("report").stderr


@pytest.mark.parametrize("time, is_before", [("21:00Z", True), ("22:13:21Z", False)])
def test_a_time_of_day_before_the_data_is_pointed_out(time, is_before):
    r = Recording(duration=2 * SECOND, unix_ns=START)
    r.sample(at=1500 * MS)
    load(r.write())
    assert ("all of it is selected" in cganalyze("report", "--from", time).stderr) == is_before
