"""Recordings of known shape for the tests of `export`, and ways to read what it writes."""
import csv
import json
import re
from collections import Counter

from .builder import KERNEL_TEXT, MS, SECOND, Recording
from .programs import TESTDATA, cganalyze

API_ID, POD_UID = "a1" * 32, "0b7f3c1e-9d2a-4c55-8e61-2f4a6b8c0d1e"
API = f"/kubepods/burstable/pod{POD_UID}/{API_ID}"

# Each name as recorded, and as it must be shown.
HOSTILE_NAMES = {
    b"<script>alert(1)<!--": "<script>alert(1)<!--",
    b"<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    b"\"'`${alert(1)}{{script}}\\": "\"'`${alert(1)}{{script}}\\",
    b"__proto__": "__proto__",
    b"red\x1b[31m\x07\ttab": r"red\x1b[31m\x07\x09tab",
    b"bad\xff\xc3(": r"bad\xff\xc3(",
    "turn\u202eover\u2028".encode(): r"turn\xe2\x80\xaeover\xe2\x80\xa8",
    "café 日本語".encode(): "café 日本語",
}


def shop(**host):
    """Four seconds. Each sample of cpu-clock stands for 10 ms.

    shop/api-7d9c/server   0-2 s: 100 in parse;  2-4 s: 200 in encode;  30 faults;  sleeps 1.5 s
    /batch/a               2-3 s:  60 in compress, and keeps the server waiting for 400 ms
    /batch/ab              0-1 s:  40 in compress, called by itself
    idle                   0-1 s:  50
    """
    r = Recording(duration=4 * SECOND, **host)
    clock, faults, sleeps = (r.event(name) for name in ("cpu-clock", "page-faults", "offcpu-time"))
    for id, path in {1: "/", 7: API, 8: "/batch/a", 9: "/batch/ab"}.items():
        r.cgroup(id, path)
    r.workload(container_id=API_ID, pod_uid=POD_UID, container="server", pod="api-7d9c",
               namespace="shop")
    for pid, name in {70: "server", 80: "gzip", 90: "gzip"}.items():
        r.comm(pid, name)

    def spread(count, start, end, **sample):
        return [((start + (end - start) * i / count) * SECOND, sample) for i in range(count)]

    cpu = {"event": clock, "period": 10 * MS}
    api = {"pid": 70, "cgroup": 7}
    samples = (spread(100, 0, 2, **cpu, **api, stack=["parse", "serve", "main"])
               + spread(200, 2, 4, **cpu, **api, stack=["encode", "serve", "main"])
               + spread(60, 2, 3, **cpu, pid=80, cgroup=8, stack=["compress", "main"])
               + spread(40, 0, 1, **cpu, pid=90, cgroup=9, stack=["compress", "compress", "main"])
               + spread(50, 0, 1, **cpu, pid=0, cgroup=1, stack=[KERNEL_TEXT])
               + spread(10, 1, 2, event=faults, period=3, **api, stack=["touch", "main"])
               + spread(3, 1, 4, event=sleeps, period=500 * MS, **api, stack=["recv", "main"]))
    for at, sample in sorted(samples, key=lambda timed: timed[0]):
        r.sample(at=round(at), **sample)
    r.wait(7, "neighbour", 400 * MS, other=8, start=2 * SECOND, end=3 * SECOND)
    r.wait(9, "quota", 250 * MS)
    return r


def hostile():
    """Each hostile name is a cgroup's, its thread's and its function's."""
    r = Recording()
    for number, name in enumerate(HOSTILE_NAMES, 10):
        r.cgroup(number, b"/" + name)
        r.comm(number, name)
        r.sample(pid=number, cgroup=number, stack=[name], period=MS, repeat=number)
    return r


def answers(name):
    """The rows of testdata/NAME.cgroups.tsv."""
    with open(TESTDATA / f"{name}.cgroups.tsv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def export(format, *words, **options):
    return cganalyze("export", "--format", format, *words, **options)


def folded(*words):
    """The weight of each stack; fails unless the output is UTF-8 and no stack is repeated."""
    lines = export("folded", *words, text=False).stdout.decode().splitlines()
    stacks = {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def by_root(stacks):
    totals = Counter()
    for stack, weight in stacks.items():
        totals[stack.split(";")[0]] += weight
    return dict(totals)


def page_data(*words):
    page = export("html", *words, text=False).stdout.decode()
    return json.loads(re.search(r'<script id="data"[^>]*>([^<]*)</script>', page)[1])
