"""The pprof export, as `go tool pprof` reads it."""
import re

import pytest

from support.builder import MS, Recording
from support.exports import API, API_ID, HOSTILE_NAMES, export, hostile, shop
from support.programs import TESTDATA, load, run


def pprof(*words, filters=()):
    export("pprof", "-o", "profile.pb.gz", *filters)
    result = run("go", "tool", "pprof", *words, "profile.pb.gz")
    assert "rror" not in result.stderr
    return result.stdout


def tags(sample_type, unit="", filters=()):
    """For each label, the total of each of its values."""
    totals = {}
    report = pprof("-tags", f"-sample_index={sample_type}", f"-unit={unit or 'count'}",
                   filters=filters)
    for line in report.splitlines():
        if heading := re.fullmatch(r"\s*(\w+): Total .*", line):
            values = totals[heading[1]] = {}
        elif row := re.fullmatch(r"\s*([\d.]+)\w* \(.*?%\): (.*)", line):
            values[row[2]] = float(row[1])
    return {label: {value: total for value, total in values.items() if total}
            for label, values in totals.items()}


@pytest.mark.parametrize("name", ["node", "odd-names", "multi", "synth-no"])
def test_totals_per_cgroup_are_those_of_sql(name):
    db = load(TESTDATA / f"{name}.data")
    events = db.rows("SELECT name, unit FROM events WHERE sample_count ORDER BY event_index")
    for index, (event, unit) in enumerate(events):
        for label, column in ("cgroup", "coalesce(cgroup, cgroup_label)"), ("cgroup_label",) * 2:
            rows = db.rows(f"""SELECT {column}, count(*), sum(period) FROM samples
                               WHERE event = ? GROUP BY 1""", event)
            assert tags(2 * index)[label] == {key: count for key, count, _ in rows}
            assert tags(2 * index + 1, unit)[label] == {key: period for key, _, period in rows}


def test_labels_name_the_workload():
    load(shop().write())
    labels = tags("samples")
    assert labels["cgroup"] == {API: 300, "/batch/a": 60, "/batch/ab": 40, "/": 50}
    assert labels["container"] == {"server": 300}
    assert labels["container_id"] == {API_ID: 300}
    assert labels["pod"] == {"api-7d9c": 300}
    assert labels["namespace"] == {"shop": 300}
    assert labels["idle"] == {"true": 50}


def test_events_are_kept_apart():
    load(shop().write())
    top = pprof("-top", "-unit=ms")
    assert "Type: cpu-clock" in top and "Duration: 4s" in top
    assert re.search(r"\s2000ms .* encode\n", top) and "touch" not in top
    assert tags("page-faults")["comm"] == {"server": 30}
    assert tags("offcpu-time", "ns")["comm"] == {"server": 1500 * MS}


def test_the_period_is_the_main_events():
    load(shop().write())
    assert "PeriodType: cpu-clock nanoseconds\nPeriod: 10000000\n" in pprof("-raw")


def test_stacks_run_from_the_leaf_and_filters_apply():
    load(shop().write())
    traces = pprof("-traces", filters=["--event", "cpu-clock", "--from", "3"])
    assert re.search(r"\s1s\s+encode\n\s+serve\n\s+main\n", traces) and "parse" not in traces


def test_mappings_carry_build_ids_and_addresses_are_offsets():
    r = Recording()
    r.mmap(100, 0x400000, 0x10000, "/app/server", 0x2000, build_id="ab" * 20)
    r.sample(stack=[0x400188])
    load(r.write())
    raw = pprof("-raw")
    assert re.search(r"1: 0x2188 M=1", raw)
    assert f"/app/server {'ab' * 20}" in raw


def test_hostile_names_stay_text():
    load(hostile().write())
    assert set(tags("samples")["cgroup"]) == {"/" + name for name in HOSTILE_NAMES.values()}
    raw = pprof("-raw")
    assert all(f" {name} :0" in raw for name in HOSTILE_NAMES.values())


def test_an_empty_profile_opens():
    load(Recording().write())
    assert "Samples:" in pprof("-raw")
