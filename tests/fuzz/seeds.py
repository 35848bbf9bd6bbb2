"""usage: python3 -m fuzz.seeds FOLDER

Writes the fuzzer's first inputs: every kind of record in every container, and real recordings
thinned to a size that loads quickly.
"""
import itertools
import struct
import sys
from collections import Counter
from pathlib import Path

from support.builder import (CUT, DEFERRED, KERNEL, KERNEL_TEXT, MS, USER, Feature, Field, Note,
                             PerfData, Read, Recording, Tracepoint, Type)
from support.builder.event import BRANCH_COUNTERS, BRANCH_HW_INDEX, USUAL_FIELDS
from support.programs import TESTDATA

NEXT_FILE = b"<next file>"  # as in load.c
CONTAINER_ID = "0123456789abcdef" * 4
POD_UID = "01234567-89ab-cdef-0123-456789abcdef"


def threads(p):
    p.kernel_map(synthesized=True, build_id="11" * 20)
    p.mmap(-1, KERNEL_TEXT + 2**28, 0x1000, "/lib/modules/6.1/xfs.ko", old=True)
    p.ksymbol(KERNEL_TEXT + 2**29, 0x100, "bpf_prog_1")
    p.comm(100, "app", exec=True)
    for n, path in enumerate(["/bin/app", "[vdso]", "//anon"], 1):
        p.mmap(100, n * 0x1000, 0x1000, path)
    p.build_id("/bin/app", "22" * 20)
    p.fork(200, 100)
    p.fork(100, 100, tid=101)
    p.sample(stack=[KERNEL_TEXT + 2**29, KERNEL_TEXT + 2**28, KERNEL_TEXT, 0x1000, 0x2000, 0x3000])
    p.finish_round()
    p.exit(200)
    p.sample(pid=200, at=0)
    p.lost(3)
    p.lost_samples(3, time=0)
    p.throttle(MS, 2 * MS)
    p.features[Feature.CMDLINE] = p.encoder.u32(1) + p.encoder.string("perf")
    p.features[Feature.SIMPLEPERF_META_INFO] = b"event_type_info\0cpu-clock,1,0\0"


def layouts(p):
    event = p.event(fields=int(sum(Field) & ~Field.WEIGHT), regs_user=0x1C0, regs_intr=1,
                    branch_type=BRANCH_HW_INDEX | BRANCH_COUNTERS, read_format=sum(Read))
    member = p.event("page-faults", fields=USUAL_FIELDS | Field.READ, read_format=Read.ID)
    p.mmap(100, 0x1000, 0x1000, "/bin/app")
    p.sample(read=[(event.ids[0], 5), (member.ids[0], 7)], branch_stack=2, aux=bytes(8),
             stack=[KERNEL_TEXT], regs_user=[0x7010, 0x7000, 0x1100], regs_intr=[1],
             stack_user=bytes(64))
    p.sample(member)


def sleeps_and_deferred_chains(p):
    p.event(flags=("sample_id_all", "defer_callchain", "defer_output"))
    p.sample(callchain=[KERNEL, KERNEL_TEXT, DEFERRED, 11], repeat=2)
    p.deferred_chain(100, 11, [0x10, 0x20])
    p.sample(p.event("offcpu-time"), time=2**64 - 2**32, callchain=[USER, 16, CUT])
    p.sample(p.event("offcpu-time", fields=USUAL_FIELDS | Field.RAW),
             raw=p.encoder.u32(100, 101) + p.encoder.u64(MS, 2, USER, 16, 7))


def tracepoints(p):
    probe = p.event(Tracepoint("test:probe", 7, "short a", "char b[8]", "__rel_loc char[] c",
                               "void * d", "u8 e[]"))
    actions = [p.event(Tracepoint.cgroup(action, 10 + n))
               for n, action in enumerate(["mkdir", "rename", "rmdir"])]
    p.sample(probe, raw={"a": -1, "b": "text", "c": "near", "e": b"rest"})
    p.cgroup(8, "/a/b")
    for event, path in zip(actions, ["/a", "/c", "/c"]):
        p.sample(event, raw={"id": 7, "path": path})


def cgroups(p):
    pod = f"/kubepods.slice/kubepods-pod{POD_UID.replace('-', '_')}.slice"
    for id, path in enumerate(["/", pod, f"{pod}/cri-containerd-{CONTAINER_ID}.scope",
                               f"/docker/{CONTAINER_ID}", r"/machine.slice/a\x2db.service"], 1):
        p.cgroup(id, path, synthesized=id < 3)
        p.sample(cgroup=id)


def notes(r):
    cgroups(r)
    r.sample(stack=["inner", "outer"])
    r.counts("cpu-clock", {1: 5, 2: 7}, enabled=10, running=5)
    r.wait(2, "neighbour", MS, other=3)
    r.throttling(2)
    r.lifetime(3, MS, 2 * MS)
    r.rename(4, "/renamed")
    r.workload(container_id=CONTAINER_ID, pod_uid=POD_UID, container="c", pod="p", namespace="n")
    r.diagnostic("damaged_rings")
    r.note(Note.BUILD_ID, path="/bin/app", build_id="22" * 20, inode=5)


def built():
    subjects = [(PerfData, fill) for fill in (threads, layouts, sleeps_and_deferred_chains,
                                              tracepoints, cgroups)]
    subjects += [(Recording, notes), (Recording, tracepoints)]
    for (writer, fill), big_endian in itertools.product(subjects, [False, True]):
        p = writer(big_endian=big_endian)
        fill(p)
        yield p.contents()
        yield p.contents("pipe")
        if not big_endian:
            yield p.contents(killed=True, compress=Type.COMPRESSED, chunk=99)
            yield p.contents("pipe", compress=Type.COMPRESSED2)
            yield p.contents(magic=b"PERFFILE", header_size=72)
            yield NEXT_FILE.join(p.contents("directory").values())


def features_of(contents):
    return int.from_bytes(contents[72:104], "little")


def thinned(contents, each=4):
    """A little-endian file with the first few notes of each type, and records of each size."""
    start, size = struct.unpack_from("<QQ", contents, 40)
    nr_features = features_of(contents).bit_count()
    seen, records, at = Counter(), b"", start
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", contents, at)
        sort = kind, contents[at + 24] if kind == Type.EVENT_UPDATE else length // 64
        seen[sort] += 1
        if seen[sort] <= each and length < 1024:
            records += contents[at:at + length]
        at += length
    table = b"".join(struct.pack("<QQ", offset - size + len(records), length) for offset, length
                     in struct.iter_unpack("<QQ", contents[at:at + 16 * nr_features]))
    return (contents[:48] + struct.pack("<Q", len(records)) + contents[56:start] + records + table
            + contents[at + len(table):])


def seeds():
    real = [path.read_bytes() for path in sorted(TESTDATA.glob("*.data"))]
    return [*built(), *(thinned(contents) for contents in real
                        if not features_of(contents) >> Feature.COMPRESSED & 1)]


if __name__ == "__main__":
    for number, seed in enumerate(seeds()):
        Path(sys.argv[1], f"{number}.data").write_bytes(seed)
