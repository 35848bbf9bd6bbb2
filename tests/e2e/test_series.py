"""Reports on several recordings, long sleeps and hybrid events, against rows known without them."""
import re

import pytest

from support.builder import MS, SECOND, Recording
from support.exports import page_data
from support.programs import cganalyze, load, outside_data
from support.reports import report, rows

START = 1_700_000_000 * SECOND


def steady(name, first, last, cgroups, pid=100, waits=True, **host):
    """In each of its seconds, each cgroup has 10 samples, 100 ms of CPU, a wait and a sleep."""
    r = Recording(duration=(last - first) * SECOND, unix_ns=START + first * SECOND)
    r.host.update(host)
    clock, asleep = r.event("cpu-clock"), r.event("offcpu-time")
    for id in cgroups:
        r.cgroup(id, f"/job{id}", synthesized=True)
    for start in range(0, r.duration, SECOND):
        for id in cgroups:
            r.sample(clock, at=start + 100 * MS, cgroup=id, pid=pid, stack=["work"], repeat=10)
        for id in cgroups:
            r.sample(asleep, at=start + 900 * MS, cgroup=id, pid=pid, period=600 * MS)
        r.counts("cpu-clock", dict.fromkeys(cgroups, 100 * MS), start, start + SECOND)
        for id in cgroups if waits else []:
            r.wait(id, "quota", 7 * MS, start=start, end=start + SECOND)
    return r.write(name)


def seconds_seen(*filters):
    """For each cgroup, how many of steady()'s seconds each report has seen."""
    seen = {}
    for name, column, per_second in (("top", "samples", 10), ("top", "cpu_ns", 100 * MS),
                                     ("symbols", "samples", 10), ("timeline", "samples", 10),
                                     ("waits", "wait_ns", 7 * MS),
                                     ("offcpu", "offcpu_ns", 600 * MS)):
        for id, amount in report(name, *filters, columns=f"cgroup_id {column}"):
            seen.setdefault(id, set()).add(amount / per_second)
    return seen


def test_two_recordings_of_the_same_time_count_once():
    load(steady("short", 2, 6, [5, 6]), steady("long", 0, 10, [5, 6]))
    assert seconds_seen() == {5: {10}, 6: {10}}
    assert seconds_seen("--from", 1, "--to", 3) == {5: {2}, 6: {2}}
    assert seconds_seen("--recording", 1) == {5: {4}, 6: {4}}
    assert "only recording 2 is used" in cganalyze("report").stderr
    assert "recording" not in cganalyze("report", "--from", 7).stderr
    assert (1, "overlapped") in report("health", columns="recording_id name")
    folded = cganalyze("export", "--format", "folded").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) in (200, 200 * MS)


def test_only_the_time_and_the_cgroups_that_they_share_count_once():
    load(steady("a", 0, 6, [5, 6]), steady("b", 4, 9, [6, 7]), steady("c", 5, 8, [6]),
         steady("later", 9, 11, [6]))
    assert seconds_seen() == {5: {6}, 6: {11}, 7: {5}}
    assert report("counts", "--cgroup", "/job6", columns="value_per_second") == [(100 * MS,)]


def test_what_only_one_of_them_measured_is_kept():
    load(steady("always", 0, 10, [5], waits=False), steady("closer", 2, 6, [5]))
    assert report(columns="samples") == [(100,)]
    assert report("waits", columns="wait_ns") == [(4 * 7 * MS,)]


def test_two_processes_have_their_own_samples_but_the_same_counts():
    load(steady("a", 0, 4, [5], pid=100, per_process=1),
         steady("b", 0, 4, [5], pid=200, per_process=1),
         steady("c", 0, 3, [5], pid=100, per_process=1))
    assert report(columns="samples cpu_ns") == [(80, 400 * MS)]


def test_other_boots_are_added_up():
    load(steady("a", 0, 4, [5]), steady("b", 0, 4, [5], boot_id="other"))
    assert report("--by", "host", columns="samples") == [(80,)]


def test_a_function_in_many_processes_is_added_up_before_the_limit():
    r = Recording()
    for pid in range(100, 108):
        r.sample(pid=pid, cgroup=5, stack=["shared"], repeat=5)
    r.sample(pid=200, cgroup=5, stack=["alone"], repeat=10)
    load(r.write())
    for name, column in ("symbols", "percent"), ("calls", "total_percent"):
        assert report(name, "--limit", 1, columns=f"symbol {column}") == [("shared", 80)]


@pytest.mark.parametrize("atom, core, whole", [
    ("cpu_atom/cycles/", "cpu_core/cycles/", "cycles"),
    ("cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles:P"),
    ("cpu_atom/cycles:ppp/", "cpu_core/cycles:ppp/", "cycles:ppp"),
    ("armv8_cortex_a55/cycles/", "armv8_cortex_a76/cycles/", "cycles")])
def test_the_parts_of_a_hybrid_event_are_one_event(atom, core, whole):
    r = Recording()
    events = [r.event(name) for name in (atom, core, "cpu_core/instructions/")]
    for event, count in zip(events, (3, 5, 9)):
        r.sample(event, stack=["main"], period=10, repeat=count)
    load(r.write())
    for name in "top", "symbols", "timeline":
        for choice in [], ["--event", "cycles"]:
            assert report(name, *choice, columns="event samples period_sum") == [(whole, 8, 80)]
    assert report("--event", atom, columns="event samples") == [(atom, 3)]
    assert report("--event", core, columns="event samples") == [(core, 5)]
    assert rows("diff", "perf.db", "perf.db", columns="event after_samples") == [(whole, 8)]
    assert cganalyze("export", "--format", "folded").stdout.split()[-1] in ("8", "80")


def test_a_real_hybrid_file():
    load(outside_data("CORPUS_DIR") / "hybrid-6.18.data")
    found = report("--event", "cycles", columns="event samples")
    assert {event for event, _ in found} == {"cycles:Pu"} and sum(n for _, n in found) == 3203


def test_a_sleep_counts_where_it_lasted():
    r = Recording(duration=20 * SECOND)
    r.sample(r.event("offcpu-time"), at=17 * SECOND, period=15 * SECOND, stack=["lock", "main"])
    load(r.write())
    for name, column in ("offcpu", "offcpu_ns"), ("top", "period_sum"), ("symbols", "period_sum"):
        assert report(name, "--from", 5, "--to", 8, columns=column) == [(3 * SECOND,)]
        assert report(name, "--from", 16, columns=column) == [(SECOND,)]
        assert report(name, "--to", 2) == report(name, "--from", 17) == []
    assert report("callers", "lock", "--to", 3, columns="period_sum") == [(SECOND,)]
    assert report("timeline", "--param", "buckets=4", columns="samples period_sums") == [
        (1, [3 * SECOND, 5 * SECOND, 5 * SECOND, 2 * SECOND])]


def test_timeline_of_a_counted_event():
    r = Recording(duration=4 * SECOND)
    r.sample()
    r.counts("page-faults", {5: 30}, 0, SECOND)
    r.counts("page-faults", {5: 100}, SECOND, 4 * SECOND)
    load(r.write())
    assert report("timeline", "--event", "page-faults", "--param", "buckets=2",
                  columns="event unit period_sum period_sums") == [
        ("page-faults", "count", 130, [63, 67])]


def test_a_long_timeline_has_the_local_clock_on_its_axis(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    r = Recording(duration=400 * SECOND)
    r.sample()
    load(r.write())
    caption, heading, _ = cganalyze("report", "timeline").stdout.splitlines()
    assert "from 2023-11-15 07:13:20 JST" in caption
    assert "|07:13:20 |07:15:00 |07:16:40 |07:18:20" in heading


def test_warnings_take_three_lines_and_respect_the_filters():
    r = Recording()
    r.cgroup(5, "/named"), r.cgroup(6, "/stripped")
    r.mmap(200, 0x400000, 0x1000, "/opt/gone", build_id="ab" * 20)
    r.sample(cgroup=5, stack=["main"])
    r.sample(cgroup=6, pid=200, stack=[0x400100])
    for number in range(5):
        r.diagnostic(f"files_gone_{number}", affects="symbols")
    r.diagnostic("rings_full", affects="all")
    load(r.write())
    for filters in [], ["--cgroup", "/stripped"]:
        lines = cganalyze("report", "symbols", *filters).stderr.splitlines()
        assert len(lines) == 3 and "rings_full" in lines[0]
        assert "report health" in lines[2] and "files_gone_4" in lines[2]
    (line,) = cganalyze("report", "symbols", "--cgroup", "/named").stderr.splitlines()
    assert "rings_full" in line


def warned(*words):
    return re.findall(r"\((\w+): \d+\)$", cganalyze("report", *words).stderr, re.M)


def test_a_warning_names_a_file_of_the_selected_cgroup_and_time():
    r = Recording(duration=3 * SECOND)
    for second, name in enumerate(["first", "second"]):
        r.cgroup(5 + second, f"/{name}")
        r.mmap(200 + second, 0x400000, 0x1000, f"/opt/{name}", build_id=f"a{second}" * 20)
        r.sample(at=second * SECOND, cgroup=5 + second, pid=200 + second, stack=[0x400100])
    r.sample(at=2 * SECOND, cgroup=5, stack=["main"])
    load(r.write())
    for filters, name in ((["--cgroup", "/first"], "first"), (["--cgroup", "/second"], "second"),
                          (["--from", 1], "second")):
        assert re.findall("/opt/(\\w+)", cganalyze("report", "symbols", *filters).stderr) == [name]
    assert warned("symbols", "--from", 2) == []


def test_a_warning_about_a_runtime_goes_to_those_who_run_it():
    r = Recording()
    for id, name in (5, "python3.15"), (6, "nginx"):
        r.cgroup(id, f"/{name}")
        r.mmap(100 + id, 0x400000, 0x1000, f"/usr/bin/{name}", build_id=f"a{id}" * 20)
        r.sample(cgroup=id, pid=100 + id, stack=[0x400100])
    r.diagnostic("python_unsupported", affects="symbols")
    r.diagnostic("java_unsupported", affects="symbols")
    load(r.write())
    assert warned("symbols", "--cgroup", "/python3.15") == [
        "python_unsupported", "binaries_missing"]
    assert warned("symbols", "--cgroup", "/nginx") == ["binaries_missing"]
    assert warned("symbols", "--cgroup", "/python3.15", "--frames", "python") == [
        "python_unsupported"]


def test_a_host_that_was_renamed_stays_one_host():
    load(steady("a", 0, 4, [5], hostname="localhost"), steady("b", 4, 8, [5, 6], hostname="web-1"))
    assert report("counts", "--by", "host", columns="host value_per_second") == [
        ("web-1", 150 * MS)]
    assert report("counts", "--by", "host", "--recording", 1, columns="value") == [(400 * MS,)]
    assert sorted(rows("diff", "perf.db:1", "perf.db:2", columns="workload verdict")) == [
        ("/job5", "noise"), ("/job6", "new")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_recording_from_inside_a_container_shortens_no_path(order):
    host, inside = Recording(), Recording(root_id=7, unix_ns=START + 500 * SECOND)
    for r, paths in ((host, {1: "/", 7: "/web", 8: "/web/worker"}),
                     (inside, {7: "/", 8: "/worker"})):
        for id, path in paths.items():
            r.cgroup(id, path, synthesized=True)
        r.sample(cgroup=7, repeat=2)
        r.sample(cgroup=8)
    load("--live", "never", *[host.write("host"), inside.write("inside")][::order])
    assert report("top", "--cgroup", "/web", columns="cgroup samples") == [
        ("/web", 4), ("/web/worker", 2)]


def test_a_comparison_takes_time_that_is_recorded_twice_once():
    load(steady("long", 0, 10, [5]), steady("short", 5, 10, [5]))
    assert page_data("--before", "0..5", "--after", "5..10")["comparison"] == [5 * SECOND] * 2


def test_times_of_day_in_the_wrong_order_are_refused(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    load(steady("a", 0, 120, [5]))  # from 22:13:20
    for end in "22:14", "22:15":
        assert "must be earlier" in cganalyze("report", "--from", "22:15", "--to", end,
                                              status=2).stderr
    assert report("--from", "22:15", "--to", "06:00", columns="samples") == [(200,)]
