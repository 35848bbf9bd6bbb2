"""Tracepoints: their fields, and what those of cgroups say about cgroups."""
import random
from itertools import product

import pytest

from support.builder import MS, Feature, PerfData, Recording, Tracepoint
from support.builder.tracing import tracing_data
from support.programs import Database, load
from support.strain import frugal_load

MKDIR, RMDIR, RENAME = (Tracepoint.cgroup(action, 10 + n)
                        for n, action in enumerate(["mkdir", "rmdir", "rename"]))


def fields(db):
    return db.rows("SELECT name, value FROM trace_fields")


@pytest.mark.parametrize("big_endian", [False, True])
def test_values_follow_the_types_of_their_fields(big_endian):
    cases = [("s8 a", -128, -128), ("u8 b", 255, 255), ("short c", -2, -2), ("u16 d", 65534, 65534),
             ("int e", -3, -3), ("unsigned int f", 2**32 - 3, 2**32 - 3), ("long g", -4, -4),
             ("u64 h", 2**64 - 5, -5), ("void * i", 0x1122334455, 0x1122334455),
             ("char j[8]", b"ab\0stale", "ab"), ("char k[4]", b"full", "full"),
             ("char l[4]", "", ""), ("char m[4]", "123", "123"), ("char n[4]", b"\xff", "\udcff"),
             ("u8 o[4]", [10, 0, 0, 1], b"\x0a\0\0\x01"),
             ("u16 p[2]", [1, 2], b"\0\1\0\2" if big_endian else b"\1\0\2\0"),
             ("__data_loc char[] q", "/path", "/path"), ("__rel_loc char[] r", "near", "near"),
             ("__data_loc u8[] s", b"\0\1", b"\0\1"), ("__data_loc u8[] t", b"", b"")]
    tracepoint = Tracepoint("test:all", 7, *(declaration for declaration, _, _ in cases))
    names = [member.name for member in tracepoint.members[-len(cases):]]
    p = PerfData(big_endian=big_endian)
    p.sample(p.event(tracepoint), raw={name: case[1] for name, case in zip(names, cases)})

    assert fields(load(p.write())) == [(name, case[2]) for name, case in zip(names, cases)]


def test_events_with_fields_of_one_name_keep_their_own_layouts():
    p = PerfData()
    first = p.event(Tracepoint("ftrace:first", 1, "int x"))
    second = p.event(Tracepoint("other:second", 2, "u64 y", "char x[4]"))
    p.sample(second, raw={"x": "two", "y": 2})
    p.sample(first, raw={"x": 1})

    assert fields(load(p.write())) == [("y", 2), ("x", "two"), ("x", 1)]


def test_a_killed_cgrec_leaves_formats_behind():
    r = Recording()
    r.sample(r.event(Tracepoint("test:probe", 7, "int x")), raw={"x": 5})
    db = load(r.write(killed=True))

    assert fields(db) == [("x", 5)]
    assert db.column("SELECT event FROM samples") == ["test:probe"]


def test_fields_outside_the_raw_data_are_counted():
    p = PerfData()
    event = p.event(Tracepoint("test:probe", 7, "__data_loc char[] path", "char name[64]"))
    p.sample(event, raw=bytes(8) + p.encoder.u32(200 << 16 | 12))
    db = load(p.write())

    assert fields(db) == [("path", None), ("name", None)]
    assert db.diagnostics()["trace_fields_missing"] == 2


@pytest.mark.parametrize("old, new, kept, diagnostic", [
    ('print fmt: ""', 'print fmt: "%d", 1 / 0 + ' + "(" * 100000, ["x", "y"], None),
    ("int x;", "int x[;", ["y"], "undecodable_trace_fields"),
    ("offset:8;", "offset:4294967288;", ["y"], "undecodable_trace_fields"),
    ("ID: 7", "ID: seven", [], "damaged_trace_formats"),
    ("name: probe\n", "", [], "damaged_trace_formats")], ids=range(5))
def test_a_damaged_format_costs_no_samples(old, new, kept, diagnostic):
    tracepoint = Tracepoint("test:probe", 7, "int x", "int y")
    tracepoint.format = tracepoint.format.replace(old, new)
    p = PerfData()
    p.sample(p.event(tracepoint), raw={})
    db = load(p.write())

    assert db.value("SELECT count(*) FROM samples") == 1
    assert db.column("SELECT name FROM trace_fields") == kept
    assert diagnostic is None or db.diagnostics()[diagnostic] == 1


def test_tracing_data_counts_as_far_as_it_goes():
    tracepoints = [Tracepoint("test:first", 1, "int x"), Tracepoint("test:second", 2, "int y")]
    p = PerfData()
    for tracepoint in tracepoints:
        p.event(tracepoint)
    for event in p.events:
        p.sample(event, raw={})
    p.features[Feature.TRACING_DATA] = tracing_data(p.encoder, tracepoints)[:-50]
    db = load(p.write())

    assert fields(db) == [("x", 0)]
    assert db.diagnostics()["damaged_tracing_data"] == 1
    assert db.value("SELECT complete FROM recordings") == 0


def test_no_declaration_upsets_libtraceevent():
    words = ["int", "char", "x", "*", "[]", "[4]", "[x y]", "(", "(x)", "__data_loc", "__rel_loc",
             "__attribute__", "const", "long", "7", "REC", "field", "special", "_PR_FMT", "\"", "."]
    declarations = [" ".join(each) for n in (1, 2, 3) for each in product(words, repeat=n)]
    rng = random.Random(1)
    declarations += [" ".join(rng.choices(words[:14], k=rng.randrange(4, 9))) for _ in range(5000)]
    p = PerfData()
    for n, declaration in enumerate(declarations):
        tracepoint = Tracepoint(f"test:probe{n}", n + 1, "int first", "int second")
        tracepoint.format = tracepoint.format.replace("int second", declaration)
        p.sample(p.event(tracepoint), raw={})
    frugal_load(p.write(), status=0)
    db = Database()

    assert db.value("SELECT count(*) FROM trace_fields WHERE name = 'first'") == len(declarations)


def lifetimes(db):
    return db.rows("""SELECT cgroup_id, path, recorded_path, created_ns, removed_ns FROM cgroups
                      WHERE cgroup_id > 1 ORDER BY 1""")


@pytest.mark.parametrize("writer", [PerfData, Recording])
def test_mkdir_and_rmdir_name_and_date_cgroups(writer):
    p = writer()
    clock, mkdir, rmdir = p.event(), p.event(MKDIR), p.event(RMDIR)
    p.cgroup(1, "/", synthesized=True)
    p.sample(clock, cgroup=8, at=0)
    p.sample(mkdir, raw={"id": 7, "level": 1, "path": "/job"}, at=MS)
    p.sample(clock, cgroup=7)
    p.sample(rmdir, raw={"id": 7, "level": 1, "path": "/job"}, at=3 * MS)
    p.sample(rmdir, raw={"id": 8, "level": 1, "path": "/old"}, at=4 * MS)

    assert lifetimes(load(p.write())) == [(7, "/job", "/job", MS, 3 * MS),
                                          (8, "/old", "/old", None, 4 * MS)]


@pytest.mark.parametrize("writer", [PerfData, Recording])
def test_other_hierarchies_use_the_same_ids_and_must_not_name_ours(writer):
    p = writer()
    clock, mkdir = p.event(), p.event(MKDIR)
    p.cgroup(1, "/", synthesized=True)
    p.sample(clock, cgroup=8, at=0)
    p.cgroup(7, "/ours", at=MS)
    p.sample(mkdir, raw={"root": 0, "id": 7, "level": 1, "path": "/ours"}, at=MS)
    p.sample(mkdir, raw={"root": 3, "id": 7, "level": 1, "path": "/theirs"})
    p.sample(mkdir, raw={"root": 3, "id": 8, "level": 1, "path": "/theirs-too"})

    assert lifetimes(load(p.write())) == [(7, "/ours", "/ours", MS, None),
                                          (8, None, None, None, None)]


def test_a_rename_moves_a_cgroup_and_its_descendants():
    r = Recording(hierarchy=3)
    clock, rename = r.event(), r.event(RENAME)
    for id, path in (1, "/"), (7, "/before"), (8, "/before/child"), (9, "/beforehand"):
        r.cgroup(id, path, synthesized=True)
        r.sample(clock, cgroup=id)
    r.sample(rename, raw={"root": 3, "id": 7, "level": 1, "path": "/after"})

    assert [row[1:3] for row in lifetimes(load(r.write()))] == [
        ("/after", "/before"), ("/after/child", "/before/child"), ("/beforehand", "/beforehand")]
