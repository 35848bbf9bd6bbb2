"""What `load` and `drop` do to a database."""
import random
import shutil
from pathlib import Path

import pytest

from support.builder import MS, Recording
from support.databases import assert_nothing_is_left_over, execute, row_counts
from support.programs import TESTDATA, Database, cganalyze, load

NODE, CHURN, SAMPLE = (TESTDATA / f"{name}.data" for name in ("node", "churn", "cgrec-v1"))
MULTI = TESTDATA / "multi.data"


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def facts(db, file):
    """All that a database says of one recording, without the keys that it happened to get."""
    recording = db.value("SELECT recording_id FROM recordings WHERE file = ?", str(file))
    queries = [
        """SELECT time_ns, event, cpu, tid, comm, period, ip, dso, cgroup_id, cgroup,
           (SELECT group_concat(quote(dso) || offset) FROM stack_frames AS f
            WHERE f.stack_id = s.stack_id)
           FROM samples AS s WHERE recording_id = ? ORDER BY sample_id""",
        "SELECT end_ns, event, cgroup, value FROM counts WHERE recording_id = ?",
        "SELECT end_ns, cause, cgroup, other_cgroup, wait_ns FROM waits WHERE recording_id = ?",
        "SELECT name, value FROM trace_fields WHERE recording_id = ?",
    ]
    return [db.rows(query, recording) for query in queries]


def test_the_previous_database_is_kept():
    load(NODE)
    assert load(CHURN).column("SELECT file FROM recordings") == [str(CHURN)]
    assert Database("perf.db.old").column("SELECT file FROM recordings") == [str(NODE)]
    assert sorted(files()) == ["perf.db", "perf.db.old"]


@pytest.mark.parametrize("words, message", [
    (["load", "absent.data"], "No such file"),
    (["load", "notes.txt"], "notes.txt"),
    (["load", CHURN, "absent.data"], "No such file"),
    (["load", "-d", "notes.txt", CHURN], "not a cganalyze database"),
    (["load", "--force", "-d", "perf.data"], "not a cganalyze database"),
    (["sql", "selct 1"], "syntax error"),
    (["sql", "delete from events"], "--write"),
    (["drop", "1", "2"], "no recording 2"),
])
def test_a_failure_harms_nothing(words, message):
    shutil.copy(NODE, "perf.data")
    Path("notes.txt").write_text("These are no samples.\n" * 10)
    load()
    before = files()
    assert message in cganalyze(*words, status=1).stderr
    assert files() == before


def test_a_failed_append_keeps_the_files_before_it():
    for count, file in enumerate((NODE, CHURN), 1):
        assert "No such file" in cganalyze("load", "--append", file, "absent", status=1).stderr
        assert Database().value("SELECT count(*) FROM recordings") == count


def test_a_link_to_the_database_stays_one():
    Path("perf.db").symlink_to("elsewhere.db")
    assert "name its target" in cganalyze("load", NODE, status=1).stderr
    load(NODE, db="elsewhere.db")
    load(CHURN)
    assert Path("perf.db").is_symlink()
    assert Database("elsewhere.db").column("SELECT file FROM recordings") == [str(CHURN)]


def test_several_recordings_are_replaced_only_by_force():
    load(NODE, CHURN)
    assert "--force" in cganalyze("load", SAMPLE, status=1).stderr
    assert load("--force", SAMPLE).value("SELECT count(*) FROM recordings") == 1


def test_recordings_in_one_database_stay_apart():
    load(NODE, SAMPLE)
    together = load("--append", MULTI)
    for file in NODE, SAMPLE, MULTI:
        assert facts(together, file) == facts(load(file, db="alone.db"), file)
    assert together.value("SELECT count(*) FROM cgroups WHERE cgroup_id = 1") == 3


def test_the_same_recording_again_changes_nothing():
    load(NODE, SAMPLE, NODE)
    shutil.copy(SAMPLE, "copy.data")
    before = files()
    assert "already there as recording 2" in cganalyze("load", "--append", "copy.data").stderr
    assert files() == before


def test_a_whole_recording_takes_the_place_of_its_beginning():
    Path("cut.data").write_bytes(SAMPLE.read_bytes()[:200_000])
    assert load("cut.data").column("SELECT complete FROM recordings") == [0]
    load("--append", SAMPLE)
    assert_nothing_is_left_over(load("--append", "cut.data"), load(SAMPLE, db="alone.db"))


def test_drop_leaves_no_row_behind_and_spares_the_others():
    db = load(SAMPLE, NODE, MULTI)
    cganalyze("drop", 1, MULTI)
    alone = load(NODE, db="alone.db")
    assert row_counts(db) == row_counts(alone)
    assert facts(db, NODE) == facts(alone, NODE)

    load("--append", SAMPLE)
    assert db.column("SELECT recording_id FROM recordings") == [2, 4]
    assert facts(db, SAMPLE) == facts(load(SAMPLE, db="alone.db"), SAMPLE)


def test_a_newer_database_is_refused():
    load(NODE)
    execute("PRAGMA user_version = 999")
    before = files()
    for words in ["report"], ["sql", "select 1"], ["load", "--append", CHURN], ["load", CHURN]:
        assert "newer cganalyze" in cganalyze(*words, status=1).stderr
    assert files() == before


def test_random_stacks_come_back_whole():
    """Of every depth, and with shared outer frames, since those are stored apart."""
    dice = random.Random(1)
    r = Recording()
    stacks = [["main"]]
    for _ in range(2000):
        outer = dice.choice(stacks)
        stacks.append([f"f{dice.randrange(30)}" for _ in range(dice.randint(1, 6))]
                      + outer[dice.randrange(min(len(outer), 3)):])
    sampled = dice.choices(stacks, k=5000)
    for index, stack in enumerate(sampled):
        r.sample(stack=stack, at=index * MS)
    db = load(r.write("perf.data"))

    found = {}
    for stack_id, symbol in db.rows("SELECT stack_id, symbol FROM stack_frames ORDER BY 1, depth"):
        found.setdefault(stack_id, []).append(symbol)
    assert [found[i] for i in db.column("SELECT stack_id FROM samples ORDER BY time_ns")] == sampled
    assert len(found) == len({tuple(stack) for stack in sampled})


def test_the_released_database_opens_whole():
    shutil.copy(TESTDATA / "cganalyze-v1.db", "perf.db")
    shutil.copy(SAMPLE, ".")
    assert "json_encode" in cganalyze("report", "symbols").stdout
    assert "already there" in cganalyze("load", "--append", SAMPLE.name).stderr
    fresh = load("--kallsyms", SAMPLE.with_suffix(".kallsyms"), SAMPLE.name, db="fresh.db")
    assert facts(load("--append", NODE), SAMPLE.name) == facts(fresh, SAMPLE.name)
