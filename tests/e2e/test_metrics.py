"""The file of `follow --metrics`. tests/extended gives it to a real Prometheus."""
import os
import time
from pathlib import Path

import pytest

from support.builder import MS, SECOND, Note, Recording
from support.builder.resources import oom_kill
from support.following import (MINUTE, START_UNIX_NS, add_file, follow_to_the_end, following,
                               minute, path_of, pieces, unfinished)
from support.incidents import OTHER, VICTIM, Incident
from support.metrics import ODD_NAMES, metrics, with_odd_names
from support.programs import cganalyze
from support.reports import PATHS, PROXY, SERVER, SERVER_ID, shop

METRICS = "--metrics", "cgrec.prom"


def metrics_of(r):
    cganalyze("follow", "-", "--live", "never", *METRICS, input=r.contents("pipe"), text=False)
    return metrics()


def test_a_small_host():
    found = metrics_of(shop())
    assert found.by("cpu_seconds_total", "namespace pod container unit") == {
        ("shop", "api-7d9c", "server", None): 0.052, ("shop", "api-7d9c", "proxy", None): 0.010,
        (None, None, None, "nginx.service"): 0.024}
    assert found.by("wait_seconds_total", "cgroup cause") == {
        (PATHS[PROXY], "neighbour"): 0.09, (PATHS[PROXY], "wakeup"): 0.01,
        (PATHS[SERVER], "quota"): 0.04}
    assert found.by("neighbour_wait_seconds_total", "container culprit") == {
        ("proxy", "/system.slice/nginx.service"): 0.09}
    assert found.value("data_timestamp_seconds") == 1_700_000_004
    assert found.value("lag_seconds") == pytest.approx(time.time() - 1_700_000_004, abs=300)
    assert Path("cgrec.prom").stat().st_mode & 0o777 == 0o644


def test_sleeps_waits_kills_and_losses():
    r = Incident()
    r.blocked(3, "io_schedule", "flush")
    r.blocked(5, "ep_poll", "serve")
    lengths = [10_000, 65_535, 65_536, 3 * MS, 3 * MS, 2 * SECOND]
    r.wait_lengths(VICTIM, lengths)
    r.wait(VICTIM, "neighbour", sum(lengths), OTHER)
    oom_kill(r, OTHER, 2 * SECOND, "hungry")
    r.lost(17)
    found = metrics_of(r)

    assert found.by("blocked_seconds_total", "reason idle") == {("disk", "false"): 3,
                                                                ("poll", "true"): 5}
    buckets = found.by("wait_duration_seconds_bucket", "le")
    assert len(buckets) > 5 and buckets == {
        le: sum(length / SECOND < float(le) for length in lengths) for le in buckets}
    assert found.value("wait_duration_seconds_count") == len(lengths)
    assert found.value("wait_duration_seconds_sum") == pytest.approx(
        sum(lengths) / SECOND, abs=1e-6)
    assert found.by("oom_kills_total", "cgroup") == {"/pod/victim": 0, "/other": 1}
    assert found.value("lost_records_total") == 17


def test_without_counts_cpu_time_comes_from_the_samples():
    r = Recording()
    r.cgroup(7, "/web")
    r.sample(cgroup=7, period=MS, repeat=25)
    assert metrics_of(r).by("cpu_seconds_total", "cgroup") == {"/web": 0.025}


def test_odd_names_stay_label_text():
    found = metrics_of(with_odd_names(Recording()))
    assert found.by("cpu_seconds_total", "cgroup") == dict.fromkeys(ODD_NAMES.values(), 1)
    assert set(found.by("neighbour_wait_seconds_total", "culprit")) == set(ODD_NAMES.values())


def test_counters_rise_with_each_interval_and_go_on_after_a_restart():
    def web():
        return metrics().by("cpu_seconds_total", "cgroup").get("/web.service")

    add_file(minute(0))
    r = minute(1)
    with unfinished(r) as file:
        for count, piece in enumerate(pieces(r)[:3], 7):
            with following(*METRICS) as follower:
                file.write(piece)
                follower.wait_for(lambda: web() == count)
        file.write(b"".join(pieces(r)[3:]))
        path_of(r, hidden=True).rename(path_of(r))
    add_file(minute(2)).write_bytes(b"no recording" * 100)
    add_file(minute(3))
    follow_to_the_end(*METRICS, "--keep-age", "1m")
    assert web() == 18 and metrics().value("skipped_files_total") == 1


def test_a_file_that_grows_after_a_later_one_is_not_counted_twice():
    r = minute(0)
    path_of(r).write_bytes(b"".join(pieces(r)[:5]))
    add_file(minute(1))
    follow_to_the_end(*METRICS)
    add_file(r)
    add_file(minute(2))
    follow_to_the_end(*METRICS)
    assert metrics().by("cpu_seconds_total", "cgroup")["/web.service"] == 5 + 6 + 6


def test_a_dead_cgroups_series_stay_for_five_minutes():
    def cgroups_after(minutes):
        for n in minutes:
            add_file(minute(n))
        follow_to_the_end(*METRICS)
        return set(metrics().by("cpu_seconds_total", "cgroup"))

    r = minute(0)
    r.cgroup(50, "/job")
    r.counts("cpu-clock", {50: SECOND})
    r.lifetime(50, removed=30 * SECOND)
    add_file(r)
    assert "/job" in cgroups_after(range(1, 5))
    assert cgroups_after([5]) == {"/web.service", "/batch.service"}


def test_names_that_come_late_and_a_neighbour_that_has_calmed_down():
    r = Recording()
    r.cgroup(SERVER, PATHS[SERVER], synthesized=True)
    r.cgroup(50, "/hog", synthesized=True)
    for second, wait_ns in enumerate([500 * MS, MS, MS]):
        if second == 2:
            r.workload(container_id=SERVER_ID, container="server")
        r.wait(SERVER, "neighbour", wait_ns, 50, second * SECOND, (second + 1) * SECOND)
        r.note(Note.SETTLED, at=(second + 1) * SECOND)
    with following(*METRICS) as follower, unfinished(r) as file:
        for piece, expected in zip(pieces(r), [{None: 0.5}, {None: 0.501}, {"server": 0.502}]):
            file.write(piece)
            follower.wait_for(
                lambda: metrics().by("neighbour_wait_seconds_total", "container") == expected)


def test_series_are_bounded_and_no_time_is_lost():
    ids = range(10, 1210)
    r = Recording(duration=MINUTE, unix_ns=START_UNIX_NS)
    for id in ids:
        r.cgroup(id, f"/job-{id}")
    r.counts("cpu-clock", {id: id * MS for id in ids})
    for other in ids[:50]:
        r.wait(ids[-1], "neighbour", other * SECOND, other)
    found = metrics_of(r)
    assert found.by("cpu_seconds_total", "cgroup") == {
        "[other]": sum(ids[:200]) / 1000, **{f"/job-{id}": id / 1000 for id in ids[200:]}}
    assert found.by("neighbour_wait_seconds_total", "culprit") == {
        f"/job-{id}": id for id in ids[47:50]}


def test_a_file_that_is_not_ours_is_left_alone():
    Path("notes.txt").write_text("mine")
    assert "left alone" in cganalyze("follow", ".", "--metrics", "notes.txt", status=1).stderr
    assert "No such file" in cganalyze("follow", ".", "--metrics", "no/x.prom", status=1).stderr
    assert Path("notes.txt").read_text() == "mine" and "notes.txt.new" not in os.listdir()
