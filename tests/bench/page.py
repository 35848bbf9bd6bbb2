"""The page of a large host: 10 million samples on 2,000 cgroups, with over 4 million frames."""
import json
import random
import re
import struct
from pathlib import Path

from bench.measure import compare, cost, in_turn, peak_mb, row
from support.builder import MS, Recording, Type
from support.builder.perfdata import START
from support.programs import CGANALYZE, run
from support.release1 import release_1

SAMPLES, CGROUPS, STACKS, FUNCTIONS, DEPTH = 10_000_000, 2000, 1_000_000, 20_000, 12
STEP_NS = 60_000


def write_host(path, samples=SAMPLES, stacks=STACKS):
    """The builder is too slow for this many, so it makes one sample, and we fill in copies."""
    r, choose = Recording(duration=samples * STEP_NS), random.Random(1)
    r.comm(100, "server")
    for number in range(CGROUPS):
        r.cgroup(10 + number, f"/pods/pod{number // 4}/container{number}")
    functions = [r.function(100, f"function{n}") for n in range(FUNCTIONS)]
    marks = [0x7E7E00000000 + n for n in range(DEPTH + 1)]
    r.sample(at=1, period=MS, cgroup=marks[0], stack=marks[1:], ip=marks[1])
    _, template = r.records.pop()
    head, rest = template.split(struct.pack("Q", START + 1))
    middle, tail = rest.split(struct.pack(f"{DEPTH}Q", *marks[1:]))

    def sample_parts():
        """Eight outer frames from a few trunks; the inner four are the stack's own."""
        trunk = functions[choose.randrange(50):][:1] + functions[100:107]
        chain = choose.choices(functions, k=4) + trunk
        cgroup = 10 + int(CGROUPS * choose.random() ** 2)
        return (head.replace(struct.pack("Q", marks[1]), struct.pack("Q", chain[0])),
                middle + struct.pack(f"{DEPTH}Q", *chain)
                + tail.replace(struct.pack("Q", marks[0]), struct.pack("Q", cgroup)))

    parts = [sample_parts() for _ in range(stacks)]
    with open(path, "wb") as file:
        file.write(r.contents("pipe", killed=True))
        for first in range(0, samples, 10_000):
            picked = (parts[int(stacks * choose.random() ** 2)] for _ in range(10_000))
            file.write(b"".join(before + struct.pack("Q", START + n * STEP_NS) + after
                                for n, (before, after) in enumerate(picked, first)))
            file.write(r.encoder.record(Type.FINISHED_ROUND, b""))
        file.write(r.all_records(killed=False)[-1][1])


def page():
    write_host("host.data")
    exports = []
    for name, program in ("new", CGANALYZE), ("old", release_1() / "cganalyze"):
        run(program, "load", "-d", f"{name}.db", "host.data")
        exports.append([program, "export", "--format", "html", "-d", f"{name}.db", "-o", name])
    Path("host.data").unlink()
    compare("the page of 10 million samples, CPU time, against release 1", *in_turn(
        *(lambda words=words: cost(*words).cpu_seconds for words in exports), times=3))
    compare("its peak memory", *([peak_mb(*words)] for words in exports), " MB")
    pages = [json.loads(re.search(r'id="data"[^>]*>([^<]*)', Path(name).read_text())[1])
             for name in ("new", "old")]
    row(f"frames kept, of {pages[0]['frames']:,}",
        *(f"{data['frames'] - data['prunedFrames']:,}" for data in pages))
