"""Released recordings must stay readable. tests/kernels/sample.py tells their origin."""
import pytest

from support.programs import TESTDATA, load
from support.reports import answers, report
from support.scenarios import MS, assert_near, counted, waited


def load_sample(stem):
    return load("--strict", "--kallsyms", TESTDATA / f"{stem}.kallsyms", TESTDATA / f"{stem}.data")


@pytest.fixture
def db():
    return load_sample("cgrec-v1")


@pytest.mark.parametrize("stem", ["cgrec-v1", "cgrec-v1-why"])
def test_samples_and_sleeps_are_those_that_perf_finds(stem):
    db = load_sample(stem)
    columns = ("event_index", "cgroup_id", "path", "samples", "period_sum")
    rows = db.rows("""SELECT event_index, cgroup_id, cgroup, count(*), sum(period) FROM samples
                      GROUP BY 1, 2""")
    assert {tuple(map(str, row)) for row in rows} == {
        tuple(map(row.get, columns)) for row in answers(TESTDATA / f"{stem}.cgroups.tsv")}


def test_counts_and_quota_waits_follow_cpu_stat(db):
    counts, stats = counted(db), answers(TESTDATA / "cgrec-v1.cgroups.tsv")
    billed = {row["path"]: 1000 * int(row["usage_usec"]) for row in stats if row["usage_usec"]}
    assert len(billed) == 7
    for path, usage in billed.items():
        assert_near(path, counts[path], usage, 0.05)  # most of them sleep often
    ((path, throttled),) = [(row["path"], 1000 * int(row["throttled_usec"])) for row in stats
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


def test_the_notes_of_release_2_give_what_was_planted():
    """As in tests/scenarios/all_notes.sh."""
    db = load_sample("cgrec-v1-why")
    assert report("why", "--cgroup", "/node/victim", columns="detail symbol culprit count")[0] == (
        "file lock", "post_entry", "/node/holder: audit", 1)
    assert db.rows("""SELECT DISTINCT file, line FROM sleeps JOIN stack_frames USING (stack_id)
                      WHERE symbol = 'post_entry'""") == [("/app/ledger.py", 19)]
    assert db.column("""SELECT symbol FROM samples WHERE dso = '//anon'
                        GROUP BY 1 ORDER BY min(time_ns)""") == ["first_tier", "second_tier"]
    assert db.column("SELECT DISTINCT ending FROM stacks") == ["root"]
    assert db.rows("SELECT cgroup, comm, limit_cgroup, limit_bytes FROM oom_kills") == [
        ("/node/pod/greedy", "act", "/node/pod", 8 << 20)]
    assert db.rows("SELECT cgroup, exit_status FROM exits WHERE exit_status") == [
        ("/node/failing", 3)]
    assert dict(report("resources", columns="cgroup written_bytes"))["/node/writer"] == 3 << 20
    assert db.value("SELECT sum(count) FROM wait_histogram WHERE cgroup = '/node/victim'") == 72
