"""Recordings of many machines and versions of perf, against answers from other tools."""
import re

import pytest

from support.programs import TESTDATA, cganalyze, load, run
from support.real_files import files_in, own_files, table

ANSWERS = "*.cgroups.tsv"


@pytest.mark.parametrize("path", files_in("CORPUS_DIR") + files_in("RECORDINGS_DIR"))
def test_samples_and_periods_of_each_event(path):
    expected = [(int(row["event_index"]), int(row["samples"]), int(row["period_sum"]))
                for row in table(path.parent / "expected.tsv") if row["file"] == path.name]
    db = load(path)

    assert expected == db.rows("""
        SELECT e.event_index, count(s.sample_id), coalesce(sum(s.period), 0)
        FROM events AS e LEFT JOIN samples AS s USING (event_index) GROUP BY 1 ORDER BY 1""")
    assert expected == db.rows("SELECT event_index, sample_count, period_sum FROM events")
    assert db.value("SELECT complete FROM recordings") == (path.name != "killed.data")
    times = db.column("SELECT time_ns FROM samples WHERE time_ns NOT NULL ORDER BY sample_id")
    assert times == sorted(times)
    assert all(0 <= time <= db_end for db_end in db.column("SELECT duration_ns FROM recordings")
               for time in times)


@pytest.mark.parametrize("path", files_in("CORPUS_DIR"))
def test_names_of_events(path):
    rows = [row for row in table(path.parent / "expected.tsv") if row["file"] == path.name]
    names = load(path).column("SELECT name FROM events ORDER BY event_index")

    for row, name in zip(rows, names, strict=True):
        if "do not compare strictly" in row["oracle"]:
            assert name.split(":")[0] == row["event_name"].split(":")[0]
        else:
            assert name == row["event_name"]


@pytest.mark.parametrize("answers", own_files(ANSWERS) + files_in("RECORDINGS_DIR", ANSWERS))
def test_samples_and_periods_of_each_cgroup(answers):
    expected = [(int(row["event_index"]), int(row["cgroup_id"]) if row["cgroup_id"] else None,
                 row["path"] or None, int(row["samples"]), int(row["period_sum"]))
                for row in table(answers)]
    db = load(answers.with_name(answers.name.replace(".cgroups.tsv", ".data")))

    assert sorted(expected) == db.rows("""
        SELECT s.event_index, s.cgroup_id, g.recorded_path, count(*), sum(s.period)
        FROM samples AS s LEFT JOIN cgroups AS g USING (cgroup_key) GROUP BY 1, 2 ORDER BY 1, 2""")


def perf_script(path, fields, *options):
    return run("perf", "script", "-i", path, "--ns", "-F", fields, *options).stdout.splitlines()


def nanoseconds(text):
    return int(text.rstrip(":").replace(".", ""))


@pytest.mark.parametrize("name", ["node", "multi", "churn"])
def test_each_sample_agrees_with_perf_script(name):
    path = TESTDATA / f"{name}.data"
    expected = []
    for line in perf_script(path, "comm,pid,tid,cpu,time,period,event,ip", "-G"):
        comm, pid, tid, cpu, time, period, event, ip = re.fullmatch(
            r" *(.*?) +(-?\d+)/(-?\d+) +\[(\d+)\] +(\S+) +(\d+) +(\S+): +(\w+)", line).groups()
        expected.append((nanoseconds(time), event, int(cpu), int(pid), int(tid),
                         None if comm == f":{tid}" else comm, int(period), ip))

    found = load(path).rows("""
        SELECT start_clock_ns + time_ns, event, cpu, coalesce(pid, -1), coalesce(tid, -1), comm,
               period, printf('%x', ip)
        FROM samples, recordings ORDER BY sample_id""")

    # perf 6.12 forgets a thread's name at its exit record, although the thread still runs a moment.
    assert sum(row[5] is not None for row in expected) > len(expected) / 2
    assert expected == [(*ours[:5], theirs[5] and ours[5], *ours[6:])
                        for ours, theirs in zip(found, expected, strict=True)]


def task_state(bits):
    """As the print fmt of sched_switch shows it."""
    letters = "|".join(letter for bit, letter in enumerate("SDTtXZPI") if bits >> bit & 1)
    return (letters or "R") + "+" * (bits >> 8 & 1)


def test_trace_fields_agree_with_perf_script():
    path = TESTDATA / "multi.data"
    expected = [(nanoseconds(time), event, dict(re.findall(r"(\w+)=(\S+)", " ".join(trace))))
                for time, event, *trace in map(str.split, perf_script(path, "time,event,trace"))
                if event.startswith(("sched:", "cgroup:"))]
    samples = {}
    for sample_id, time, event, name, value in load(path).rows("""
            SELECT sample_id, start_clock_ns + time_ns, event || ':', name, value
            FROM samples JOIN trace_fields USING (sample_id), recordings ORDER BY sample_id"""):
        fields = samples.setdefault(sample_id, (time, event, {}))[2]
        fields[name] = task_state(value) if name == "prev_state" else str(value)
        assert isinstance(value, str if name.endswith(("comm", "path")) else int)

    assert len(expected) == 2079 + 8 + 8
    assert list(samples.values()) == expected


def test_tracepoints_date_the_cgroups_of_multi_data():
    path = TESTDATA / "multi.data"
    times = {}
    for line in perf_script(path, "time,event,trace"):
        if found := re.search(r"(\S+) +cgroup:cgroup_..dir: .* id=(\d+) .*path=(.*)", line):
            times.setdefault((int(found[2]), found[3]), []).append(nanoseconds(found[1]))

    assert len(times) == 8
    found = load(path).rows("""
        SELECT cgroup_id, path, start_clock_ns + created_ns, start_clock_ns + removed_ns
        FROM cgroups, recordings WHERE created_ns NOT NULL OR removed_ns NOT NULL ORDER BY 1""")
    assert [row[:2] for row in found] == list(times)
    for (*_, created, removed), (mkdir, rmdir) in zip(found, times.values()):
        # The same mkdir sends a cgroup record just before it reaches the tracepoint.
        assert 0 <= mkdir - created < 1e6 and removed == rmdir


@pytest.mark.parametrize("path", files_in("RECORDINGS_DIR", "lost.data"))
def test_a_loss_that_perf_reports_twice_counts_once(path):
    assert load(path).value("SELECT lost_records FROM recordings") == 1275


@pytest.mark.parametrize("path", files_in("RECORDINGS_DIR", "off-cpu.data"))
def test_made_up_times_of_perf_6_12_stay_out(path):
    db = load(path)

    assert db.column("SELECT time_ns FROM samples WHERE event = 'offcpu-time'") == [None] * 12
    assert 1e9 < db.value("SELECT duration_ns FROM recordings") < 5e9


def test_a_file_without_cgroup_ids_reports_with_a_hint():
    loading = cganalyze("load", TESTDATA / "no-cgroups.data")
    report = cganalyze("report")

    assert "--all-cgroups" in loading.stderr
    assert "--all-cgroups" in report.stderr
    assert len(report.stdout.splitlines()) > 1
