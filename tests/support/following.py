"""Made-up series of rotated files, and a follower beside a test."""
import fcntl
import random
import sqlite3
import time
from contextlib import contextmanager
from pathlib import Path

from support.builder import MS, SECOND, Note, Recording, Type
from support.programs import CGANALYZE, Database
from support.recording import background, wait_for

START_UNIX_NS = 1_700_000_000 * SECOND  # 2023-11-14 22:13:20 UTC
MINUTE = 60 * SECOND
WEB, BATCH = 7, 8
LIBRARY = 0x7F0000000000
NOTE_TYPE_OFFSET = 24


def file_name(unix_ns):
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(unix_ns // SECOND))
    return f"perf.data.{stamp}.{unix_ns // MS % 1000:03}Z"


def minute(number, samples=60, intervals=6, minutes=1):
    """In each interval, web has 1 s of CPU time and waits 0.25 s for batch, which has 2 s."""
    dice, step = random.Random(number), minutes * MINUTE // intervals
    r = Recording(duration=minutes * MINUTE, unix_ns=START_UNIX_NS + number * MINUTE)
    r.name_in_stream(r.event("cpu-clock"))
    for id, path in (1, "/"), (WEB, "/web.service"), (BATCH, "/batch.service"):
        r.cgroup(id, path, synthesized=True)
    r.mmap(100, LIBRARY, 2**20, "/lib/libweb.so", build_id="ab" * 20, synthesized=True)
    for start in range(0, minutes * MINUTE, step):
        for index in range(samples // intervals):
            stack = [LIBRARY + dice.randrange(40 + number) for _ in range(2)]
            r.sample(cgroup=dice.choice((WEB, BATCH)), period=MS,
                     at=start + 1 + index * step * intervals // samples,
                     stack=[*stack, *range(LIBRARY, LIBRARY + dice.randrange(12)), "main"])
        r.counts("cpu-clock", {WEB: SECOND, BATCH: 2 * SECOND}, start, start + step)
        r.wait(WEB, "neighbour", 250 * MS, BATCH, start, start + step)
        r.finish_round()
        r.note(Note.SETTLED, at=start + step)
    return r


def pieces(r, form="file"):
    """Its bytes, cut after each interval. The last piece ends the file."""
    data = r.contents(form)
    cuts = [data.index(record) + len(record) for kind, record in r.records
            if kind == Type.EVENT_UPDATE and record[NOTE_TYPE_OFFSET] == Note.SETTLED]
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, None])]


def path_of(r, folder="series", hidden=False):
    Path(folder).mkdir(exist_ok=True)
    name = file_name(r.host["unix_ns"])
    return Path(folder, f".{name}.part" if hidden else name)


def add_file(r, folder="series", **options):
    """It appears whole, as when cgrec renames it."""
    return r.write(path_of(r, folder).with_name("draft"), **options).rename(path_of(r, folder))


@contextmanager
def unfinished(r, folder="series"):
    """The hidden file, locked as cgrec locks it. Yields it for writing."""
    with open(path_of(r, folder, hidden=True), "wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def number(sql, db="perf.db"):
    """0 while there is no database."""
    try:
        return Database(db).value(sql) or 0
    except sqlite3.OperationalError:
        return 0


def has_taken(path, db="perf.db"):
    return number(f"SELECT count(*) FROM _followed_file WHERE name = '{Path(path).name}' "
                  "AND size IS NOT -2", db)


@contextmanager
def following(*options, folder="series", prefix=()):
    """The follower runs during the block, and is then stopped unless it has ended."""
    Path(folder).mkdir(exist_ok=True)
    with background(*prefix, CGANALYZE, "follow", folder, "--live", "never", *options) as process:
        def await_(condition):
            wait_for(lambda: condition() or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()

        process.wait_for = await_
        process.messages = process.stderr.readline()
        yield process
        if process.poll() is None:
            process.terminate()
        process.messages += process.stderr.read()
        assert process.wait(60) in (0, -9), process.messages


def follow_to_the_end(*options, folder="series"):
    """Returns its messages."""
    last = max(Path(folder).glob("perf.data.*Z"))
    with following(*options, folder=folder) as follower:
        follower.wait_for(lambda: has_taken(last))
    return follower.messages
