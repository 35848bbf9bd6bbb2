"""Running reports, and a small host whose every row is known."""
import csv
import json

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.builder.recording import Waker
from support.builder.resources import MIB, memory
from support.programs import ROOT, cganalyze

REPORTS = sorted(path.stem for path in (ROOT / "schema/reports").glob("*.sql"))

UID = "0a1b2c3d-1111-4222-8333-444455556666"
POD = f"/kubepods/burstable/pod{UID}"
SERVER_ID, PROXY_ID = "a1" * 32, "b2" * 32
SERVER, PROXY, NGINX, NAMELESS = 11, 12, 21, 99
PATHS = {1: "/", 2: "/kubepods", 3: "/kubepods/burstable", 10: POD, SERVER: f"{POD}/{SERVER_ID}",
         PROXY: f"{POD}/{PROXY_ID}", 20: "/system.slice", NGINX: "/system.slice/nginx.service"}


def rows(command, *words, columns=None):
    """The JSON of a command: as objects, or as tuples of the given columns."""
    objects = json.loads(cganalyze(command, *words, "--format", "json").stdout)
    return [tuple(row[name] for name in columns.split()) for row in objects] if columns else objects


def report(*words, columns=None):
    return rows("report", *words, columns=columns)


def arguments(name):
    """What runs the report of that name."""
    return [name, "main"] if name in ("callers", "callees") else [name]


def answers(path):
    """The rows of a table of independent answers."""
    with open(path, encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def shop(**host):
    """Four seconds and 100 samples of 1 ms: 50 server, 25 nginx, 12 idle, 10 proxy, 3 nameless."""
    r = Recording(duration=4 * SECOND, **host)
    r.event("cpu-clock")
    faults, asleep = r.event("page-faults", period=7), r.event("offcpu-time")
    for id, path in PATHS.items():
        r.cgroup(id, path, synthesized=True)
    for id, name in (SERVER_ID, "server"), (PROXY_ID, "proxy"):
        r.workload(container_id=id, pod_uid=UID, container=name, pod="api-7d9c", namespace="shop")
    for pid, name in (100, "server"), (200, "envoy"), (300, "nginx"), (400, "stray"):
        r.comm(pid, name)
    r.fork(100, 100, tid=101)
    r.mmap(300, 0x400000, 0x1000, "/opt/gone/libssl.so", build_id="ab" * 20)

    def burst(second, count, **sample):
        r.clock(int(second * SECOND))
        r.sample(repeat=count, **sample)

    burst(0, 30, cgroup=SERVER, stack=["json_encode", "handle", "main"])
    burst(0.5, 10, pid=200, cgroup=PROXY, stack=["forward", "main"])
    burst(1, 20, pid=300, cgroup=NGINX, stack=["parse", "main"])
    burst(1.5, 5, pid=300, cgroup=NGINX, stack=[0x400100, "parse", "main"])
    burst(2, 15, tid=101, cgroup=SERVER, stack=["json_encode", "json_encode", "log", "main"])
    burst(2.5, 5, cgroup=SERVER, stack=["handle", "main"])
    burst(3, 12, pid=0, cgroup=1, stack=[KERNEL_TEXT + 0x10])
    burst(3.2, 3, pid=400, cgroup=NAMELESS, stack=["spin"])
    burst(3.4, 4, event=faults, pid=300, cgroup=NGINX, stack=["parse", "main"])
    burst(3.6, 2, event=asleep, period=300 * MS, cgroup=SERVER, stack=["wait_for_db", "main"])
    r.sleep(3600 * MS, 3800 * MS, pid=300, cgroup=NGINX, stack=["poll", "main"],
            waker=Waker(PROXY, "envoy", 200, ["forward", "main"]))

    for start in 0, 2 * SECOND:
        interval = {"start": start, "end": start + 2 * SECOND}
        r.counts("cpu-clock", {SERVER: 26 * MS, PROXY: 5 * MS, NGINX: 12 * MS}, **interval)
        r.counts("cpu-clock", {1: 6 * MS}, idle=True, **interval)
        r.counts("context-switches", {SERVER: 40, NGINX: 8}, **interval)
        r.wait(PROXY, "neighbour", 45 * MS, other=NGINX, **interval)
        r.wait(PROXY, "wakeup", 5 * MS, **interval)
        r.wait(SERVER, "quota", 20 * MS, **interval)
        r.throttling(SERVER, periods=20, throttled_periods=5, throttled_ns=20 * MS, **interval)
        memory(r, SERVER, current=48 * MIB, max=64 * MIB, **interval)
    r.lifetime(PROXY, created=400 * MS, removed=3 * SECOND)
    return r
