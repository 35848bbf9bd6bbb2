"""What samples mean: layouts, order, groups, deferred chains, off-CPU time and losses."""
import random

import pytest

from support.builder import (DEFERRED, KERNEL_TEXT, MS, SECOND, START, USER, Field, Misc, PerfData,
                             Read, Recording, Type)
from support.builder.event import BRANCH_COUNTERS, BRANCH_HW_INDEX, USUAL_FIELDS
from support.programs import Database, cganalyze, load

MADE_UP_TIME = 0xFFFFFFFF00000000
X86_IP = 1 << 8  # among the registers; with it, a copied stack would be unwound
either_order = pytest.mark.parametrize("big_endian", [False, True])


def signed(number):
    return number - 2**64 if number >= 2**63 else number


def stacks(db):
    """The addresses of each sample's frames, which must lie outside any map."""
    frames = {}
    for stack_id, offset in db.rows('SELECT stack_id, "offset" FROM stack_frames ORDER BY depth'):
        frames.setdefault(stack_id, []).append(offset % 2**64)
    return [frames.get(stack_id) for stack_id in
            db.column("SELECT stack_id FROM samples ORDER BY sample_id")]


def random_event(rng, p, shared):
    """With several events, each must have its id in the same place."""
    fields = sum(field for field in Field if rng.random() < 0.5)
    fields = fields & ~shared["mask"] | shared["bits"]
    if fields & Field.WEIGHT_STRUCT:
        fields &= ~Field.WEIGHT
    return p.event(f"event{len(p.events)}", fields=int(fields), period=rng.randrange(1, 10**6),
                   read_format=rng.randrange(32) | Read.ID, flags=shared["flags"],
                   regs_user=rng.getrandbits(64) & ~X86_IP, regs_intr=rng.getrandbits(20),
                   branch_type=rng.choice([0, BRANCH_HW_INDEX]) | rng.choice([0, BRANCH_COUNTERS]))


def random_events(rng, p):
    id_positions = (Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME | Field.ADDR | Field.ID
                    | Field.STREAM_ID | Field.CPU)
    count, mask, bits = rng.choice([
        (1, 0, 0),
        (4, Field.IDENTIFIER | Field.TIME, Field.IDENTIFIER | rng.choice([0, Field.TIME])),
        (3, id_positions, rng.getrandbits(16) & id_positions | Field.ID)])
    shared = {"mask": int(mask), "bits": int(bits), "flags": rng.choice([(), ("sample_id_all",)])}
    return [random_event(rng, p, shared) for _ in range(count)]


def random_values(rng, event):
    def registers(mask):
        return rng.choice([None, [rng.getrandbits(64) for _ in range(mask.bit_count())]])

    return {"pid": rng.randrange(1, 2**22), "tid": rng.randrange(1, 2**22),
            "cpu": rng.randrange(4), "period": rng.randrange(1, 2**40),
            "cgroup": rng.randrange(1, 2**63), "id": rng.choice(event.ids),
            "stack": [rng.randrange(1, 2**47) for _ in range(rng.randrange(1, 9))],
            "raw": rng.randbytes(rng.randrange(40)), "branch_stack": rng.randrange(4),
            "regs_user": registers(event.regs_user), "regs_intr": registers(event.regs_intr),
            "stack_user": rng.randbytes(rng.choice([0, 5, 64])),
            "aux": rng.randbytes(rng.choice([0, 24]))}


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_random_layouts(seed):
    rng = random.Random(seed)
    p = PerfData(big_endian=rng.random() < 0.5, attr_size=rng.choice([104, 128, 136, 200]))
    events = random_events(rng, p)
    expected, expected_stacks, counters = [], [], {}
    for _ in range(30):
        event = rng.choice(events)
        v = random_values(rng, event)
        counters[v["id"]] = counters.get(v["id"], 0) + v["period"]
        p.cgroup(v["cgroup"], f"/{v['cgroup']}", event=rng.choice(events))
        p.sample(event, read=[(v["id"], counters[v["id"]])], **v)

        def present(field, value, otherwise=None):
            return value if event.fields & field else otherwise

        expected.append((event.name, present(Field.TIME, START + p.now),
                         present(Field.TID, v["pid"]), present(Field.TID, v["tid"]),
                         present(Field.CPU, v["cpu"]),
                         present(Field.PERIOD | Field.READ, v["period"], event.period),
                         present(Field.CGROUP, f"/{v['cgroup']}")))
        expected_stacks.append(present(Field.CALLCHAIN, v["stack"],
                                       present(Field.IP, v["stack"][:1])))
    db = load(p.write(form=rng.choice(["file", "pipe"]), chunk=rng.randrange(1, 999),
                      compress=rng.choice([None, Type.COMPRESSED, Type.COMPRESSED2])))

    assert expected == db.rows("""
        SELECT event, start_clock_ns + time_ns, pid, tid, cpu, period, cgroup
        FROM samples, recordings ORDER BY sample_id""")
    assert expected_stacks == stacks(db)
    assert db.value("SELECT complete FROM recordings") == 1


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_branch_counters_of_another_member_of_the_group(form):
    p = PerfData()
    fields = USUAL_FIELDS | Field.BRANCH_STACK
    leader = p.event("cycles", fields=fields, group_has_branch_counters=True)
    p.event("instructions", fields=fields, branch_type=BRANCH_COUNTERS)
    loner = p.event("loner", fields=fields)
    p.group(leader, 2)
    p.sample(leader, branch_stack=2, cgroup=7)
    p.sample(loner, branch_stack=2, cgroup=8)

    assert load(p.write(form=form)).column("SELECT cgroup_id FROM samples") == [7, 8]


def test_the_kernel_omits_the_index_of_an_empty_branch_stack():
    p = PerfData()
    event = p.event(fields=USUAL_FIELDS | Field.BRANCH_STACK)
    p.sample(cgroup=7)
    event.branch_type = BRANCH_HW_INDEX

    assert load(p.write()).column("SELECT cgroup_id FROM samples") == [7]


def test_fields_of_the_future_are_not_guessed_at():
    p = PerfData()
    future = p.event(fields=int(USUAL_FIELDS) | 1 << 40)
    p.sample(future, cgroup=7)

    assert "need a newer cganalyze" in cganalyze("load", p.write()).stderr
    assert Database().rows("SELECT complete, (SELECT count(*) FROM samples) FROM recordings") == [
        (0, 0)]


def test_samples_that_do_not_say_their_event_are_in_doubt():
    p = PerfData()
    for name in "cycles", "instructions":
        p.sample(p.event(name, fields=Field.IP | Field.TID))

    assert load(p.write(form="pipe")).diagnostics()["ambiguous_events"] == 2


@pytest.mark.parametrize("kind, body", [
    (Type.KSYMBOL, bytes(16) + b"bpf_prog\0".ljust(16, b"\0")), (Type.BPF_EVENT, bytes(16)),
    (Type.TEXT_POKE, bytes(8) + b"\5\0\5\0" + bytes(12))], ids=["ksymbol", "bpf", "poke"])
def test_garbage_after_a_trailer_does_not_upset_the_order(kind, body):
    p = PerfData()
    trailer = p.first_event.trailer(p.encoder, {"pid": 0, "tid": 0, "cpu": 0, "time": START})
    p.record(kind, body + trailer + p.encoder.u64(*[2**62] * 3, p.first_event.ids[0]))
    for round_ in [1], [3], [2, 5], [4]:
        for at in round_:
            p.sample(at=at, period=at)
        p.finish_round()

    assert load(p.write()).column("SELECT period FROM samples") == [1, 2, 3, 4, 5]


def test_rings_are_merged_by_time_and_stragglers_are_kept():
    r = Recording()
    for round_ in [[10, 30, 20, 40], [35, 50, 45], [60, 60], [70], [5, 80]]:
        for at in round_:
            r.sample(at=at, period=len(r.records))
        r.finish_round()
    found = load(r.write()).rows("SELECT time_ns, period FROM samples ORDER BY sample_id")

    assert sorted(time for time, _ in found) == [5, 10, 20, 30, 35, 40, 45, 50, 60, 60, 70, 80]
    punctual = [row for row in found if row[0] != 5]
    assert punctual == sorted(punctual)


@either_order
def test_addresses_use_all_64_bits(big_endian):
    addresses = [1, 2**63 - 1, 2**63, 2**63 + 1, 0xAB00FFFF12345678, 2**64 - 4097]
    p = PerfData(big_endian=big_endian)
    p.mmap(200, 2**63 - 0x1000, 0x2000, "/across")
    p.mmap(200, 2**64 - 0x2000, 0x2000, "/top", 2**63)
    for pid in 100, 200:
        for address in addresses:
            p.sample(pid=pid, ip=address, callchain=[USER, address], misc=Misc.USER,
                     cgroup=2**64 - 2)
    db = load(p.write())

    assert db.column("SELECT ip FROM samples ORDER BY sample_id") == 2 * [*map(signed, addresses)]
    assert db.column("SELECT dso FROM samples WHERE pid = 200 ORDER BY sample_id") == [
        None, "/across", "/across", "/across", None, "/top"]
    assert db.column("SELECT DISTINCT cgroup_id FROM samples") == [-2]


@either_order
def test_leader_sampling_weighs_each_member_by_its_growth(big_endian):
    p = PerfData(big_endian=big_endian)
    group = {"fields": USUAL_FIELDS | Field.READ, "read_format": Read.GROUP | Read.ID | Read.LOST}
    cycles, faults = p.event("cycles", **group), p.event("page-faults", period=0, **group)
    for at, cpu, cgroup, values in [(3, 0, 9, (250, 4)), (1, 0, 7, (100, 4)), (2, 1, 8, (30, 0)),
                                    (4, 1, 8, (70, 6))]:
        p.sample(at=at, cpu=cpu, cgroup=cgroup, id=cycles.ids[cpu], period=999,
                 read=list(zip([cycles.ids[cpu], faults.ids[cpu]], values)))

    assert load(p.write()).rows("SELECT event, cgroup_id, period FROM samples") == [
        ("cycles", 7, 100), ("page-faults", 7, 4), ("cycles", 8, 30), ("cycles", 9, 150),
        ("cycles", 8, 40), ("page-faults", 8, 6)]


def test_inherited_counters_grow_per_thread():
    p = PerfData()
    event = p.event(fields=USUAL_FIELDS | Field.READ, read_format=Read.ID,
                    flags=("sample_id_all", "inherit"))
    for tid, value in (100, 50), (101, 20), (100, 60), (101, 45):
        p.sample(tid=tid, read=[(event.ids[0], value)])

    assert load(p.write()).column("SELECT period FROM samples") == [50, 20, 10, 25]


@either_order
def test_deferred_chains_join_the_samples_of_their_thread_and_cookie(big_endian):
    p = PerfData(big_endian=big_endian)
    p.event(flags=("sample_id_all", "defer_callchain", "defer_output"))
    k = KERNEL_TEXT
    for tid, address, cookie in [(100, k + 1, 11), (101, k + 2, 11), (100, k + 3, 11),
                                 (102, k + 4, 12), (103, k + 5, 13)]:
        p.sample(tid=tid, stack=[address], callchain=[2**64 - 128, address, DEFERRED, cookie])
        p.finish_round()
    p.sample(tid=104, stack=[0x40])
    p.deferred_chain(100, 11, [0x10, 0x11], tid=100)
    p.deferred_chain(100, 11, [0x20], tid=101)
    p.deferred_chain(100, 99, [0x30], tid=102)
    db = load(p.write())

    by_time = sorted(zip(db.column("SELECT time_ns FROM samples ORDER BY sample_id"), stacks(db)))
    assert [stack for _, stack in by_time] == stacks(db) == [
        [k + 1, 0x10, 0x11], [k + 2, 0x20], [k + 3, 0x10, 0x11], [k + 4], [k + 5], [0x40]]
    assert db.diagnostics()["user_stacks_missing"] == 2


def off_cpu_rows(db):
    return db.rows("""SELECT time_ns, pid, tid, comm, period, cgroup_id, ip FROM samples
                      WHERE event = 'offcpu-time' ORDER BY sample_id""")


def two_threads(p):
    p.comm(100, "server")
    p.fork(100, 100, tid=101)
    p.comm(100, "sleeper", tid=101)
    p.sample(at=0)
    p.sample(at=2 * SECOND)


@either_order
def test_off_cpu_totals_have_no_time(big_endian):
    p = PerfData(big_endian=big_endian)
    p.event()
    off_cpu = p.event("offcpu-time")
    two_threads(p)
    p.exit(100, tid=101)
    p.sample(off_cpu, tid=101, time=MADE_UP_TIME + 1, period=7 * SECOND, cgroup=7, stack=[16, 32])
    db = load(p.write())

    assert off_cpu_rows(db) == [(None, 100, 101, "sleeper", 7 * SECOND, 7, 16)]
    assert db.value("SELECT duration_ns FROM recordings") == 2 * SECOND
    assert db.value("SELECT unit FROM events WHERE name = 'offcpu-time'") == "ns"
    for window, count in ([], 1), (["--from", "1"], 0), (["--to", "9"], 0):
        folded = cganalyze("export", "--format", "folded", "--event", "offcpu-time", *window,
                           status=None).stdout
        assert len(folded.splitlines()) == count


@either_order
@pytest.mark.parametrize("direct_ids", [(100, 101), (101, 100)], ids=["fixed", "exchanged"])
def test_off_cpu_samples_with_embedded_data(direct_ids, big_endian):
    p = PerfData(big_endian=big_endian)
    p.event()
    off_cpu = p.event("offcpu-time", fields=USUAL_FIELDS & ~Field.CALLCHAIN | Field.RAW)

    def embedded(ids, length, chain, cgroup):
        return p.encoder.u32(*ids) + p.encoder.u64(length, len(chain), *chain, cgroup)

    two_threads(p)
    p.sample(off_cpu, pid=555, cgroup=5, stack=[KERNEL_TEXT], period=1, at=SECOND,
             raw=embedded(direct_ids, 600 * MS, [USER, 16, 32], 7))
    for n, chain in enumerate([[USER, 48], [USER]]):
        p.sample(off_cpu, pid=0, stack=[0], period=0, time=MADE_UP_TIME + n,
                 raw=embedded((100, 101), 3 * MS, chain, 8))
    db = load(p.write())

    assert off_cpu_rows(db) == [(SECOND, 100, 101, "sleeper", 600 * MS, 7, 16),
                                (None, 100, 101, "sleeper", 3 * MS, 8, 48),
                                (None, 100, 101, "sleeper", 3 * MS, 8, None)]
    assert stacks(db)[1] == [16, 32]
    assert db.value("SELECT duration_ns FROM recordings") == 2 * SECOND


@pytest.mark.parametrize("in_rings, summed_up, lost", [
    ([440, 57], [500, 5], 505), ([440, 57], [], 497), ([], [9], 9), ([30], [10], 30)])
def test_losses_count_once(in_rings, summed_up, lost):
    p = PerfData()
    p.sample()
    for count in in_rings:
        p.lost(count)
    for count in summed_up:
        p.lost_samples(count, time=0)
    p.lost_samples(1000, Misc.FILTERED, time=0)
    result = cganalyze("load", p.write())
    db = load("perf.data")

    assert db.rows("SELECT lost_records, complete FROM recordings") == [(lost, 1)]
    assert db.diagnostics()["lost_records"] == lost
    assert str(lost) in result.stderr


def test_samples_that_the_hardware_dropped_are_a_loss_of_their_own():
    p = PerfData()
    p.sample()
    p.lost(10)
    p.lost_samples(3)
    p.lost_samples(10, time=0)

    assert load(p.write()).value("SELECT lost_records FROM recordings") == 13


def test_throttling_counts_once_a_pair():
    p = PerfData()
    p.sample()
    p.throttle(2 * MS, 3 * MS)
    p.throttle(5 * MS, 6 * MS)

    assert load(p.write()).diagnostics()["throttled_sampling"] == 2
