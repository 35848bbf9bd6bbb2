"""A damaged recording loads as far as it is sound, or is refused with the cause.

CUT_POINTS=200 cuts every real file at that many points, which takes some minutes.
"""
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from fuzz.seeds import NEXT_FILE, seeds
from support.builder import Feature, Field, PerfData, Read, Recording, Type
from support.programs import ROOT, Database, load
from support.real_files import files_in, own_files
from support.strain import frugal_load

CUT_POINTS = int(os.environ.get("CUT_POINTS", 0))
# Where a file has more bytes than its header leads to, so that a cut there loses nothing.
LAST_SECTION_ENDS = {"simpleperf-offcpu.data": 596437}
SAMPLES = "SELECT event_index, start_clock_ns + time_ns, tid, period FROM samples, recordings"


def cut_copy(path, size):
    """Of a directory, the file of the first thread is cut."""
    copy = Path("cut.data")
    if path.is_dir():
        shutil.copytree(path, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
        os.truncate(copy / "data.0", size)
    else:
        copy.write_bytes(path.read_bytes()[:size])
    return copy


@pytest.mark.parametrize("path", files_in("CORPUS_DIR") + files_in("RECORDINGS_DIR")
                         if CUT_POINTS else own_files("multi.data") + own_files("per-task.data")
                         + files_in("CORPUS_DIR", "*zstd2*.data"))
def test_real_files_cut_short(path):
    whole = Counter(load(path).rows(SAMPLES))
    size = (path / "data.0" if path.is_dir() else path).stat().st_size
    points = CUT_POINTS or 12
    rng = random.Random(path.name)
    # Nothing tells a stream that ends between two records from a whole one.
    has_end = path.is_file() and path.read_bytes()[8] != 16
    so_far = Counter()
    for n in range(points):
        cut = rng.randrange(n * size // points, (n + 1) * size // points)
        result = frugal_load(cut_copy(path, cut))
        if result.returncode:
            assert not so_far and "cut.data" in result.stderr, (cut, result.stderr)
            continue
        samples = Counter(Database().rows(SAMPLES))
        assert so_far <= samples <= whole, cut
        so_far = samples
        if has_end and cut < LAST_SECTION_ENDS.get(path.name, size):
            assert Database().value("SELECT complete FROM recordings") == 0, cut
    assert so_far or not whole or points < 200


def numbered(p, periods):
    for period in periods:
        p.sample(period=period)
    return p


def periods(db):
    return db.column("SELECT period FROM samples ORDER BY sample_id")


def offsets_in(text):
    return [int(number, 16) for number in re.findall(r"0x[0-9a-f]+", text)]


def check_damage(path, kept, offset=None, cause=""):
    result = frugal_load(path, status=0)
    db = Database()
    details = " ".join(db.column("SELECT detail FROM diagnostics"))
    assert periods(db) == kept
    assert db.value("SELECT complete FROM recordings") == 0
    for text in result.stderr, details:
        assert cause in text
        assert offset is None or offset in offsets_in(text)


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("into_record", [1, 7, 8, 50])
def test_a_cut_keeps_every_whole_record(form, into_record):
    p = numbered(PerfData(), [1, 2, 3])
    contents = p.contents(form)
    offset = contents.index(p.records[-1][1])
    Path("cut.data").write_bytes(contents[:offset + into_record])

    check_damage("cut.data", [1, 2], offset)
    assert Database().diagnostics()["damaged"] == 1


def test_a_cut_between_records_or_in_the_features_is_noticed():
    p = numbered(PerfData(), [1, 2, 3])
    contents = p.contents()
    last = p.records[-1][1]
    for size, kept in [(contents.index(last), [1, 2]), (len(contents) - 1, [1, 2, 3]),
                       (contents.index(last) + len(last), [1, 2, 3])]:
        Path("cut.data").write_bytes(contents[:size])
        check_damage("cut.data", kept)


def test_a_saved_pipe_of_cgrecs_that_is_cut_between_records_is_noticed():
    r = numbered(Recording(), [1, 2, 3])
    contents, last = r.contents("pipe"), r.records[-1][1]
    for size, kept in (contents.index(last), [1, 2]), (contents.index(last) + len(last), [1, 2, 3]):
        Path("cut.data").write_bytes(contents[:size])
        check_damage("cut.data", kept)
        assert load("-", input=contents[:size], text=False).column(
            "SELECT complete FROM recordings") == [0]


def test_a_cut_in_the_header_or_the_attrs_is_refused():
    contents = numbered(PerfData(), [1]).contents()
    for size in 1, 8, 15, 16, 103, 104, 150:
        Path("cut.data").write_bytes(contents[:size])
        assert "cut.data" in frugal_load("cut.data", status=1).stderr
        assert not Path("perf.db").exists()


@pytest.mark.parametrize("writer, form, compress", [
    (PerfData, "file", None), (PerfData, "file", Type.COMPRESSED), (PerfData, "directory", None),
    (Recording, "file", None), (Recording, "pipe", None), (Recording, "pipe", Type.COMPRESSED2)])
def test_a_killed_recorder(writer, form, compress):
    path = numbered(writer(), [1, 2, 3]).write(form=form, compress=compress, killed=True)

    check_damage(path, [1, 2, 3])


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_two_recordings_in_one_file(form):
    first, second = (numbered(PerfData(), [period]).contents(form) for period in (1, 2))
    Path("both.data").write_bytes(first + second)

    check_damage("both.data", [1], len(first), "another recording")


def test_one_damaged_thread_spares_the_others():
    path = numbered(PerfData(), range(1, 7)).write(form="directory")
    os.truncate(path / "data.0", 100)

    check_damage(path, [1, 2, 4, 6], cause="data.0")


def test_a_directory_without_the_files_of_its_threads():
    path = numbered(PerfData(), range(1, 7)).write(form="directory")
    (path / "data.0").unlink()

    check_damage(path, [2, 4, 6], cause="data.0")


def test_strict_refuses_damage_and_keeps_the_database():
    load(numbered(PerfData(), [9]).write(), "--strict")
    before = Path("perf.db").read_bytes()
    frugal_load(numbered(PerfData(), [1]).write(killed=True), "--strict", status=1)

    assert Path("perf.db").read_bytes() == before


@pytest.mark.parametrize("size", [0, 7])
def test_a_record_without_a_size_ends_the_load(size):
    p = numbered(PerfData(), [1, 2])
    bad = p.encoder.pack("IHH", Type.SAMPLE, 0x7777, size)
    p.records.append((Type.SAMPLE, bad))

    check_damage(numbered(p, [3]).write(), [1, 2], p.contents().index(bad))


def test_zeros_where_a_crash_lost_the_blocks():
    p = numbered(PerfData(), [1, 2])
    contents = p.contents(killed=True)
    Path("perf.data").write_bytes(contents + bytes(2**20))

    check_damage("perf.data", [1, 2], len(contents))


@pytest.mark.parametrize("claim", [9000, 2**61, 2**64 - 1])
@pytest.mark.parametrize("field", [Field.CALLCHAIN, Field.RAW, Field.READ, Field.BRANCH_STACK,
                                   Field.STACK_USER, Field.AUX], ids=lambda field: field.name)
def test_a_sample_that_claims_more_than_it_holds(field, claim):
    p = PerfData()
    p.event()
    event = p.event("cycles", fields=Field.IDENTIFIER | field, read_format=Read.GROUP | Read.ID)
    numbered(p, [1])
    p.record(Type.SAMPLE, p.encoder.u64(event.ids[0], claim | 9000, 0))
    offset = p.contents().index(p.records[-1][1])

    check_damage(numbered(p, [2]).write(), [1, 2], offset)


@pytest.mark.parametrize("kind", [Type.MMAP, Type.MMAP2, Type.COMM, Type.FORK, Type.CGROUP,
                                  Type.KSYMBOL, Type.LOST, Type.CALLCHAIN_DEFERRED,
                                  Type.EVENT_UPDATE], ids=lambda kind: kind.name)
def test_a_record_that_is_too_short_for_its_type(kind):
    p = numbered(PerfData(), [1])
    p.record(kind, misc=0x7770)
    offset = p.contents().index(p.records[-1][1])

    check_damage(numbered(p, [2]).write(), [1, 2], offset)


def test_a_sample_of_no_event_is_counted():
    p = PerfData()
    p.event()
    p.event("cycles")
    p.sample(period=1)
    p.sample(period=2, id=4242)
    p.sample(period=3)

    check_damage(p.write(), [1, 3], cause="4242")


@pytest.mark.parametrize("compress", [Type.COMPRESSED, Type.COMPRESSED2])
def test_a_broken_zstd_stream(compress):
    p = numbered(PerfData(), [1, 2])
    p.finish_round()
    contents = p.contents("pipe", compress=compress)
    body = (p.encoder.u64(16) if compress == Type.COMPRESSED2 else b"") + b"\xff" * 16
    Path("perf.data").write_bytes(contents + p.encoder.record(compress, body))

    check_damage("perf.data", [1, 2], len(contents), "zstd")


def test_a_zstd_stream_that_ends_within_a_record():
    p = numbered(PerfData(), [1, 2])
    p.records[-1] = Type.SAMPLE, p.records[-1][1][:-8]

    check_damage(p.write(compress=Type.COMPRESSED), [1])


@pytest.mark.parametrize("feature", [Feature.BUILD_ID, Feature.HOSTNAME, Feature.CMDLINE,
                                     Feature.EVENT_DESC], ids=lambda feature: feature.name)
def test_a_damaged_feature_costs_no_samples(feature):
    p = numbered(PerfData(), [1])
    p.features[feature] = b"\xff" * 24

    check_damage(p.write(), [1], p.contents().index(p.features[feature]))
    assert Database().value("SELECT kernel FROM recordings") == "6.1.0-test"


@pytest.mark.parametrize("claim", [2**31, 2**40, 2**63, 2**64 - 8])
def test_no_word_of_the_header_or_its_tables_is_believed(claim):
    p = numbered(PerfData(), [1])
    contents = p.contents()
    data = contents.index(p.records[0][1])
    table = data + len(p.records[0][1])
    for offset in [*range(8, 72, 8), data - 16, data - 8, table, table + 8]:
        Path("perf.data").write_bytes(
            contents[:offset] + p.encoder.u64(claim) + contents[offset + 8:])
        if frugal_load("perf.data").returncode == 0:
            assert periods(Database()) in ([1], []), offset
            unused = offset in (56, 64)  # the section of event types
            assert unused or Database().value("SELECT complete FROM recordings") == 0, offset


@pytest.mark.parametrize("kind, body", [(Type.TRACING_DATA, b"\xf8\xff\xff\xff\0\0\0\0"),
                                        (Type.AUXTRACE, b"\xf8" + b"\xff" * 39)], ids=[66, 71])
def test_a_payload_that_the_stream_does_not_hold(kind, body):
    p = numbered(PerfData(), [1])
    p.record(kind, body)

    check_damage(numbered(p, [2]).write(form="pipe"), [1])


def test_the_seeds_of_the_fuzzer_reach_the_samples():
    for seed in seeds():
        if NEXT_FILE not in seed:
            Path("perf.data").write_bytes(seed)
            assert load().value("SELECT count(*) FROM samples")


def test_the_manual_lists_every_diagnostic_of_a_load():
    sources = [*ROOT.glob("analyze/**/*.c"), *ROOT.glob("record/lib/perfdata/*.c")]
    code = "".join(source.read_text() for source in sources)
    given = {name for argument in re.findall(r"(?:diagnose|report_damage)\([^,]*,([^,]*),", code)
             for name in re.findall(r'"(\w+)"', argument)}
    given |= {name for script in ROOT.glob("schema/follow/*.sql") for name in re.findall(
        r"INSERT INTO diagnostics[^']*'(\w+)'", script.read_text())}
    section = (ROOT / "docs/diagnostics.md").read_text()

    listed = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", section, re.M))))
    recorder = "".join(source.read_text() for source in ROOT.glob("record/**/*.c"))

    assert given <= listed
    assert listed - given <= set(re.findall(r'"(\w+)"', recorder))
