"""Recordings of the workload `shifter`, whose comm says what each sample must be called."""
import hashlib
import os
import random
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from .elf import SOURCES
from .programs import CGREC, load, run

TEMPLATE = b"fn_template"
SHARED_ID = bytes(range(1, 21))
RECORD = [CGREC, "--no-counters", "-e", "cpu-clock"]
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-e", "cpu-clock", "-o", "perf.data"]


@cache
def template(has_id, *flags):
    with TemporaryDirectory() as folder:
        run("cc", "-O1", "-D_GNU_SOURCE", "-fno-omit-frame-pointer", SOURCES / "shifter.c",
            f"-Wl,--build-id={'0x' + SHARED_ID.hex() if has_id else 'none'}", "-Wl,-Bsymbolic",
            *flags, "-o", f"{folder}/shifter")
        return Path(folder, "shifter").read_bytes()


def full(name):
    return f"fn_{name}".ljust(len(TEMPLATE), "_")


def shifter(path, name, build_id="own", *flags):
    """Copies differ in nothing but the function's name. The id is "own", "shared" or "none"."""
    contents = template(build_id != "none", *flags).replace(TEMPLATE, full(name).encode())
    if build_id == "own":
        contents = contents.replace(SHARED_ID, hashlib.sha1(contents).digest())
    Path(path).write_bytes(contents)
    os.chmod(path, 0o755)
    return Path(path).resolve()


def library(path, name, build_id="own"):
    return shifter(path, name, build_id, "-shared", "-fPIC")


def fork(pid, *steps):
    return ["fork", pid, len(steps), *steps]


def isolated(*command):
    """With pids of its own, and an empty /tmp in which only HOME and this folder are left."""
    script = """exec 3<. 4<"$HOME"; mount -t tmpfs tmp /tmp; mkdir -p "$PWD" "$HOME"
        mount --no-canonicalize --bind /proc/self/fd/3 "$PWD"
        mount --no-canonicalize --bind /proc/self/fd/4 "$HOME"
        exec 3<&- 4<&-; cd "$PWD"; exec "$@" """
    return ["unshare", "--mount-proc", "--pid", "--fork", "--kill-child", "sh", "-ec", script,
            "sh", *command]


def record_isolated(*words):
    """cgrec shares the namespaces, so a pid that the command chooses is the one in the samples."""
    shutil.copy(CGREC, "cgrec")
    return run(*isolated("./cgrec", *RECORD[1:], *words))


def verdicts(db):
    """For each function that ran: the share of its samples that has its name. None may be wrong."""
    rows = db.rows("""
        SELECT comm, symbol, count(*) FROM samples
        WHERE symbol GLOB 'fn_*' OR (comm GLOB 'fn_*' AND symbol IS NULL AND ip > 0
                                     AND coalesce(dso, '') NOT GLOB '*/libc.so*'
                                     AND dso IS NOT '[vdso]')
        GROUP BY 1, 2""")
    wrong = [row for row in rows if row[1] not in (None, row[0])]
    assert not wrong, f"wrong names: {wrong}"
    return {comm[3:].rstrip("_"): sum(n for c, symbol, n in rows if c == comm and symbol)
            / sum(n for c, _, n in rows if c == comm) for comm, _, _ in rows}


def named(db, least=0.9):
    """The functions that have their names, and those that have none; in-betweens are in neither."""
    shares = verdicts(db)
    return ({name for name, share in shares.items() if share >= least},
            {name for name, share in shares.items() if not share})


class Story:
    """Random steps. Most are shorter than one of cgrec's rounds, so that they race with it."""

    REPLACEMENTS = ["mv {} {}", "cp {} {}", "cp -p {} {}", "rm {1}; cp -p {0} {1}"]

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.ids = {path: self.chance.choice(["own", "shared", "none"])
                    for path in ("./a", "./b", "./c", "./a.so", "./b.so")}
        for path in self.ids:
            self.make(path, path)

    def name(self):
        self.count += 1
        return str(self.count)

    def make(self, path, like):
        (library if like.endswith(".so") else shifter)(path, self.name(), self.ids[like])
        return path

    def duration(self):
        return self.chance.choice([2, 2, 5, 5, 10, 30, 120])

    def replace(self, running):
        """Only its times tell a file from the next with its id, and those move in ticks."""
        path = self.chance.choice(list(self.ids))
        ways = [way for way in self.REPLACEMENTS if path not in running or way[:2] != "cp"]
        if self.ids[path] == "shared":
            ways = ["sleep 0.02; mv {} {}", "sleep 0.02; cp {0} new; mv new {1}"]
        return ["sh", self.chance.choice(ways).format(self.make(f"next{self.count}", path), path)]

    def process(self, length, running=(), depth=0):
        """A program names all its code at an address or none: a line may be written late."""
        chance, steps, kinds, own = self.chance, [], {}, []
        for _ in range(length):
            kind = chance.choice(["run", "load", "jit", "jit", "hide", "replace", "replace",
                                  "exec", *["fork"] * (4, 1, 0)[depth]])
            slot = chance.randrange(3)
            if kind == "run":
                steps += ["run", self.duration()]
            elif kind == "load":
                steps += ["load", chance.choice(["./a.so", "./b.so"]), self.duration()]
            elif kind in ("jit", "hide"):
                steps += [kinds.setdefault(slot, kind), slot, full(self.name()), self.duration()]
            elif kind == "replace":
                steps += self.replace({*running, *own})
            elif kind == "exec":
                own, kinds = [chance.choice(["./a", "./b", "./c"])], {}
                steps += ["exec", *own]
            else:
                steps += fork(5000 + 10 * depth + chance.randrange(2), *self.process(
                    chance.randint(1, 5), {*running, *own}, depth + 1))
        return steps


def check_story(seed, length):
    """Returns the share of functions that have their names, most of the time."""
    steps = Story(seed).process(length)
    print(*steps)
    options = [[], ["-z"], ["--call-graph", "fp"], ["--rotate", 1], ["--no-keep-files"]][seed % 5]
    Path("out").mkdir()
    record_isolated(*options, "-F", 2000, "-o", "out/perf.data", "--", shifter("first", "first"),
                    *steps)
    shares = verdicts(load(*sorted(Path("out").iterdir())))
    assert len(shares) > length / 4
    return sum(share > 0.5 for share in shares.values()) / len(shares)
