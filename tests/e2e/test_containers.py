"""The same records give the same rows, whoever wrote them and in whatever form."""
import gzip
import lzma
import subprocess
import tarfile
from pathlib import Path

import pytest
import zstandard

from support.builder import (KERNEL_TEXT, MS, START, Feature, Field, Misc, PerfData, Recording,
                             Tracepoint, Type)
from support.builder.containers import join
from support.programs import CGANALYZE, CGREC, TESTDATA, cganalyze, load, run

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
ROWS = [(START + MS, "cpu-clock", 3, 100, 101, "worker", 5, 0x1234, "/bin/app", "/web"),
        (START + 2 * MS, "test:probe", 0, 100, 100, "app", 1, KERNEL_TEXT + 8 - 2**64,
         "[kernel.kallsyms]", "/")]


def fill(p):
    p.event()
    probe = p.event(Tracepoint("test:probe", 7, "short delta", "__data_loc char[] path"))
    p.cgroup(1, "/", synthesized=True)
    p.kernel_map(synthesized=True)
    p.comm(100, "app", synthesized=True)
    p.mmap(100, 0x1000, 0x1000, "/bin/app", 0x4000, synthesized=True)
    p.build_id("/bin/app", BUILD_ID)
    p.cgroup(2**32 + 7, "/web", at=1)
    p.fork(100, 100, tid=101, at=2)
    p.comm(100, "worker", tid=101, at=3)
    p.sample(tid=101, cpu=3, period=5, cgroup=2**32 + 7, stack=[0x1234, 0x1300], at=MS)
    p.finish_round()
    p.sample(probe, stack=[KERNEL_TEXT + 8], raw={"delta": -2, "path": "/a"}, at=2 * MS)
    return p


def rows(db):
    return db.rows("""SELECT start_clock_ns + time_ns, event, cpu, pid, tid, comm, period, ip, dso,
                      cgroup FROM samples, recordings ORDER BY sample_id""")


def check(db):
    assert rows(db) == ROWS
    assert db.rows("SELECT name, value FROM trace_fields") == [("delta", -2), ("path", "/a")]
    assert db.rows("SELECT hostname, kernel, cpus, complete FROM recordings") == [
        ("builder", "6.1.0-test", 4, 1)]
    assert db.rows("""SELECT "offset", build_id FROM stack_frames WHERE dso = '/bin/app'
                      ORDER BY depth""") == [(0x4234, BUILD_ID), (0x4300, BUILD_ID)]


@pytest.mark.parametrize("compress", [None, Type.COMPRESSED, Type.COMPRESSED2])
@pytest.mark.parametrize("form", ["file", "pipe", "directory"])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("writer", [PerfData, Recording])
def test_forms(writer, big_endian, form, compress):
    check(load(fill(writer(big_endian=big_endian)).write(form=form, compress=compress, chunk=37)))


@pytest.mark.parametrize("big_endian", [False, True])
def test_a_32_bit_writer(big_endian):
    p = fill(PerfData(big_endian=big_endian, long_size=4))
    p.features[40] = p.features[200] = b"unknown"

    check(load(p.write()))


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("attr_size", [64, 72, 80, 96, 104, 112, 120, 136, 144, 1024])
def test_attrs_of_any_size(attr_size, form):
    check(load(fill(PerfData(attr_size=attr_size)).write(form=form)))


@pytest.mark.parametrize("header_size", [72, 104])
@pytest.mark.parametrize("big_endian", [False, True])
def test_the_old_magic(big_endian, header_size):
    p = PerfData(big_endian=big_endian, attr_size=64)
    p.event("cycles:HG", type=0, config=0, fields=Field.IP | Field.TID | Field.PERIOD, flags=())
    p.comm(100, "old")
    p.sample(period=9)
    db = load(p.write(magic=b"PERFFILE", header_size=header_size))

    assert db.rows("SELECT event, comm, period, time_ns, cpu, cgroup_id FROM samples") == [
        ("cycles:HG", "old", 9, None, None, None)]


def test_notes_of_a_big_endian_recorder():
    r = Recording(big_endian=True, duration=9 * MS)
    r.cgroup(7, "/web")
    r.counts("page-faults", {7: 2**33 + 5}, start=MS, end=8 * MS)
    r.wait(7, "neighbour", 77, other=1, end=8 * MS)
    db = load(r.write())

    assert db.rows("SELECT start_ns, end_ns, value, cgroup FROM counts") == [
        (MS, 8 * MS, 2**33 + 5, "/web")]
    assert db.rows("SELECT cause, wait_ns FROM waits") == [("neighbour", 77)]
    assert db.value("SELECT duration_ns FROM recordings") == 9 * MS


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_standard_input(form):
    check(load("-", input=fill(PerfData()).contents(form), text=False))


@pytest.mark.parametrize("name", ["perf.data/", "./perf.data/."])
def test_ways_to_name_a_directory(name):
    fill(PerfData()).write(form="directory")

    check(load(name))


def test_a_directory_with_an_idle_thread_and_other_files():
    path = fill(PerfData()).write(form="directory")
    (path / "data.2").touch()
    (path / "notes.txt").write_text("from the incident")
    (path / "kcore_dir").mkdir()

    check(load(path))


def test_the_files_of_a_directory_are_merged_by_time_beyond_the_ordering_buffer():
    p = PerfData()
    p.event(fields=Field.TID | Field.TIME | Field.RAW)
    p.comm(100, "before", synthesized=True)
    path = p.write(form="directory")
    p.records.clear()
    p.comm(100, "after", at=4999 * MS + 1)
    (path / "data.2").write_bytes(p.records.pop()[1])
    p.now = 0
    p.sample(raw=bytes(60_000), repeat=5000)
    (path / "data.1").write_bytes(join(p.encoder, p.records, Type.COMPRESSED, 60_000))
    db = load(path)

    assert db.rows("SELECT comm, count(*) FROM samples GROUP BY 1") == [
        ("after", 1), ("before", 4999)]


@pytest.mark.parametrize("big_endian", [False, True])
def test_the_oldest_table_of_build_ids(big_endian):
    p = PerfData(big_endian=big_endian, long_size=4)
    p.mmap(100, 0x1000, 0x1000, "/bin/app", old=True)
    p.sample()
    entries = [p.encoder.record(0, bytes.fromhex(BUILD_ID) + bytes(4) + name.ljust(64, b"\0"), mode)
               for mode, name in [(Misc.USER, b"/bin/app"), (Misc.KERNEL, b"[kernel.kallsyms]")]]
    p.features = {Feature.BUILD_ID: b"".join(entries), Feature.EVENT_DESC: None}

    assert load(p.write()).column("SELECT build_id FROM stack_frames") == [BUILD_ID]


def test_a_pipe_may_name_its_events_before_or_after_it_describes_them():
    p = PerfData()
    p.features[Feature.EVENT_DESC] = None
    first, second = p.event("first"), p.event("second")
    p.sample(first)
    p.sample(second)

    def naming(event):
        body = p.encoder.u64(2, event.ids[1]) + event.name.encode().ljust(16, b"\0")
        return p.encoder.record(Type.EVENT_UPDATE, body)

    contents = p.contents("pipe")
    Path("perf.data").write_bytes(contents[:16] + naming(first) + contents[16:] + naming(second))

    assert load().column("SELECT event FROM samples") == ["first", "second"]


def test_the_payload_of_a_hardware_trace_is_stepped_over():
    p = fill(PerfData())
    payload = p.records[-1][1]
    header = p.encoder.record(Type.AUXTRACE, p.encoder.u64(len(payload), 0, 0, 0, 0))
    p.records.insert(0, (Type.AUXTRACE, header + payload))

    check(load(p.write()))


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_unknown_records_and_features_are_skipped_and_counted(form):
    p = fill(PerfData())
    for kind in 40, 90, 90, 70000:
        p.records.insert(1, (kind, p.encoder.record(kind, bytes(64))))
    p.features[77] = p.features[250] = b"from the future."
    db = load(p.write(form=form))

    check(db)
    assert db.diagnostics()["unknown_records"] == 4
    assert db.diagnostics()["unknown_features"] == 2


def load_from(*recorder):
    with subprocess.Popen(list(map(str, recorder)), stdout=subprocess.PIPE,
                          stdin=subprocess.DEVNULL) as process:
        db = load("-", stdin=process.stdout)
    assert process.returncode == 0
    return db


@pytest.mark.privileged
@pytest.mark.parametrize("compress", [[], ["-z"]])
@pytest.mark.parametrize("recorder", [[CGREC], ["perf", "record", "--all-cgroups"]],
                         ids=["cgrec", "perf"])
def test_a_live_pipe_equals_what_perf_reads_in_it(recorder, compress, cgroup):
    busy = cgroup.command("awk", "BEGIN { while (i++ < 3000000); }")
    db = load_from("sh", "-c", '"$@" | tee copy.data', "sh", *recorder, *compress, "-o", "-",
                   "-e", "cpu-clock", "--", *busy)
    lines = run("perf", "script", "-i", "copy.data", "-G", "-F", "period").stdout.splitlines()
    periods = [int(line.split()[0]) for line in lines]

    assert db.column("SELECT period FROM samples ORDER BY sample_id") == periods
    assert db.value("SELECT count(*) FROM samples WHERE cgroup = ?", cgroup.path) > 0
    assert db.value("SELECT complete FROM recordings") == 1


def refusal(path, **options):
    result = cganalyze("load", path, status=1, **options)
    assert not list(Path().glob("*perf.db*"))
    return result.stderr


NODE = TESTDATA / "node.data"


@pytest.mark.parametrize("module, name", [(gzip, "gzip"), (lzma, "xz"), (zstandard, "zstd")])
def test_a_compressed_recording_is_called_that(module, name):
    Path("input").write_bytes(module.compress(NODE.read_bytes()))

    assert name in refusal("input")


@pytest.mark.parametrize("mode, name", [("w", "tar"), ("w:gz", "gzip"), ("w:bz2", "bzip2")])
def test_an_archive_is_called_that(mode, name):
    with tarfile.open("input", mode) as archive:
        archive.add(NODE, "perf.data")

    assert name in refusal("input")


@pytest.mark.parametrize("encode", [
    str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16")], ids=["plain", "windows", "utf-16"])
def test_the_text_of_perf_script_is_called_that(encode):
    Path("input").write_bytes(encode(run("perf", "script", "-i", NODE).stdout))

    assert "perf script" in refusal("input")


@pytest.mark.privileged
@pytest.mark.parametrize("output", ["input", "-"])
def test_a_file_of_perf_stat_is_called_that(output):
    result = run("perf", "stat", "record", "-e", "task-clock", "-o", output, "true", text=False)
    if output == "-":
        Path("input").write_bytes(result.stdout)

    assert "perf stat" in refusal("input")


def test_the_head_of_a_directory_is_called_that():
    fill(PerfData()).write(form="directory")

    assert "load the directory" in refusal("perf.data/data")


def test_other_things_are_refused():
    load(NODE, db="other.db")
    Path("empty").touch()
    Path("folder").mkdir()

    assert "database" in refusal("other.db")
    assert "empty" in refusal("empty")
    assert "empty" in refusal("-")
    assert "folder" in refusal("folder")
    assert "No such file" in refusal("missing")
    assert "perf.data" in refusal(CGANALYZE)
    assert "perf.data" in refusal("/dev/zero", timeout=60)
