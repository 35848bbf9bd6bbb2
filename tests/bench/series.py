"""Made-up series of rotated files, one a minute, from a busy host with 300 cgroups.

To make one by hand:    PYTHONPATH=tests python3 -B -m bench.series hour|day FOLDER
"""
import random
import sys
from functools import cache
from pathlib import Path

from support.builder import MS, SECOND, Note, Recording, Type
from support.elf import Elf
from support.following import MINUTE, START_UNIX_NS, file_name
from support.programs import CGANALYZE

CGROUPS = 300
CPUS = 16
VARIANTS = 4  # of a minute's records. Files take them in turn, since making them is slow.


@cache
def program():
    return Elf(CGANALYZE)


@cache
def stacks():
    """A tree of calls in a real program, so that they have names and share their outer frames."""
    dice, elf = random.Random(1), program()
    code = range(elf.code_address, elf.code_address + elf.code_size)
    places = [elf.mapped(start + size // 2) for start, size in elf.symbols.values()
              if size > 8 and start in code]
    found = [dice.sample(places, 6)]
    while len(found) < 5000:
        found.append(dice.sample(places, dice.randint(1, 3)) + dice.choice(found)[1:][-20:])
    return found


def describe_host(r):
    r.cgroup(1, "/", synthesized=True)
    r.cgroup(2, "/system.slice", synthesized=True)
    for number in range(CGROUPS):
        r.cgroup(100 + number, f"/system.slice/app-{number}.service", synthesized=True)
        r.comm(1000 + number, f"app-{number}", synthesized=True)
        program().map(r, 1000 + number, build_id=program().build_id, synthesized=True)


def add_interval(r, dice, start, end, samples):
    numbers = range(CGROUPS)
    for index in range(samples):
        number = int(CGROUPS * dice.random() ** 2)
        r.sample(pid=1000 + number, cgroup=100 + number, cpu=index % CPUS,
                 at=start + 1 + (end - start) * index // samples,
                 period=CPUS * (end - start) // samples,
                 stack=stacks()[int(len(stacks()) * dice.random() ** 3)])
    scale = (end - start) // SECOND
    limits = {"cpu-clock": 100 * MS, "context-switches": 2000, "page-faults": 500}
    for event in limits:
        r.counts(event, {})
    r.rows(Note.COUNTS,
           [(100 + number, r.counters[event], 0, dice.randrange(1, limit * scale), end - start,
             end - start) for number in numbers for event, limit in limits.items()], start, end)
    r.rows(Note.WAITS,
           [(100 + number, cause, other, dice.randrange(1, 5 * MS * scale))
            for number in numbers
            for cause, other in ((4, 0), (3, 100 + (number + dice.randint(1, 3)) % CGROUPS))],
           start, end)
    r.finish_round()
    r.note(Note.SETTLED, at=end)


@cache
def minute_of_records(variant, interval, samples):
    dice, r = random.Random(variant), Recording()
    describe_host(r)
    for start in range(0, MINUTE, interval):
        add_interval(r, dice, start, start + interval, samples * interval // MINUTE)
    return b"".join(record for _, record in r.records)


def write_series(folder, minutes, interval, samples):
    """Returns the files in time order. `samples` is for each."""
    Path(folder).mkdir()
    paths = []
    for minute in range(minutes):
        unix_ns = START_UNIX_NS + minute * MINUTE
        r = Recording(duration=MINUTE, unix_ns=unix_ns, cpus=CPUS)
        r.records = [(Type.SAMPLE, minute_of_records(minute % VARIANTS, interval, samples))]
        paths.append(r.write(Path(folder, file_name(unix_ns))))
    return paths


@cache
def hour(folder="hour"):
    """With cgrec's default interval, sampled at 19 Hz."""
    return write_series(folder, 60, SECOND, 18_000)


@cache
def unit_minutes(folder="unit"):
    """With the interval and the sampling rate of the systemd unit."""
    return write_series(folder, 40, 10 * SECOND, 18_000)


@cache
def day(folder="day"):
    """With the interval of the systemd unit, and few samples, so that it takes only 1 GB."""
    return write_series(folder, 1440, 10 * SECOND, 1800)


if __name__ == "__main__":
    {"hour": hour, "day": day}[sys.argv[1]](sys.argv[2])
