"""The sample of format version 1 must stay readable. tests/kernels/sample.py tells its origin."""
import csv

import pytest

from support.programs import TESTDATA, load
from support.scenarios import MS, assert_near, counted, waited


@pytest.fixture
def db():
    return load("--strict", "--kallsyms", TESTDATA / "cgrec-v1.kallsyms",
                TESTDATA / "cgrec-v1.data")


@pytest.fixture
def answers():
    with open(TESTDATA / "cgrec-v1.cgroups.tsv") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_samples_and_sleeps_are_those_that_perf_finds(db, answers):
    columns = ("event_index", "cgroup_id", "path", "samples", "period_sum")
    rows = db.rows("""SELECT event_index, cgroup_id, cgroup, count(*), sum(period) FROM samples
                      GROUP BY 1, 2""")
    assert {tuple(map(str, row)) for row in rows} == {
        tuple(map(row.get, columns)) for row in answers}


def test_counts_and_quota_waits_follow_cpu_stat(db, answers):
    counts = counted(db)
    billed = {row["path"]: 1000 * int(row["usage_usec"]) for row in answers if row["usage_usec"]}
    assert len(billed) == 7
    for path, usage in billed.items():
        assert_near(path, counts[path], usage, 0.05)  # most of them sleep often
    ((path, throttled),) = [(row["path"], 1000 * int(row["throttled_usec"])) for row in answers
                            if int(row["throttled_usec"] or 0)]
    assert_near("quota", waited(db, path)["quota"], throttled, 0.01)
    assert db.rows("SELECT cgroup, quota_ns, sum(throttled_ns) FROM throttling GROUP BY 1, 2") == [
        (path, 30 * MS, throttled)]
    assert dict(db.rows("SELECT event, method FROM counts")) == {
        "cpu-clock": "bpf", "context-switches": "bpf", "page-faults": "bpf",
        "cpu-migrations": "perf"}


def test_names_and_lifetimes_travel_in_the_file(db):
    assert db.column("SELECT DISTINCT cgroup_label FROM samples WHERE symbol = 'json_encode'") == [
        "shop/api-7d9c/server"]
    ((label, path),) = db.rows("SELECT label, path FROM cgroups WHERE removed_ns > created_ns")
    assert label == "batch/sales-report-x4k2/worker"
    assert db.column("SELECT value FROM trace_fields WHERE name = 'path'") == [path]
