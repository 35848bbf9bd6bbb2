"""Reports against release 1's, and on databases of different sizes. All figures are CPU time."""
from functools import cache

from bench import series
from bench.inputs import busy_host
from bench.measure import compare, cost, in_turn, peak_mb, row, spread
from support.programs import CGANALYZE, run
from support.release1 import release_1
from support.reports import report

SLOW_PAIRS = 3


@cache
def database(program, name, *files):
    run(program, "load", "--force", "--live", "never", "-d", name, *files, timeout=1800)
    return name


def timer(program, db, *words):
    return lambda: cost(program, "report", "-d", db, *words).cpu_seconds


def against_release_1(name, files, reports):
    old = release_1() / "cganalyze"
    ours, theirs = database(CGANALYZE, f"{name}.db", *files), database(old, f"{name}-1.db", *files)
    for words in reports:
        compare(f"`report {' '.join(words)}` on {name}; release 1",
                *in_turn(timer(CGANALYZE, ours, *words), timer(old, theirs, *words),
                         times=SLOW_PAIRS), " ms", 1e3)
    row(f"peak memory of these on {name}",
        spread([peak_mb(CGANALYZE, "report", "-d", ours, *words) for words in reports], " MB"))


def on_an_hour():
    against_release_1("hour", series.hour(),
                      [[name] for name in ("top", "tree", "counts", "waits", "timeline")])


def on_many_stacks():
    db = database(CGANALYZE, "A.db", busy_host())
    functions = report("symbols", "-d", db, "--by", "host", "--limit", 2, columns="symbol")
    hottest = next(name for name, in functions if name != "main")
    against_release_1("A", [busy_host()], [["callers", hottest], ["callees", hottest],
                                           ["callees", "main"], ["missing"], ["timeline"]])
    for words in ["calls"], ["calls", "--tree"], ["symbols", "--from", "1"]:
        (times,) = in_turn(timer(CGANALYZE, db, *words), times=SLOW_PAIRS)
        row(f"`report {' '.join(words)}` on A", spread([1e3 * time for time in times], " ms"))


def on_a_day():
    """The ratios are those of the larger case's cost to the smaller's."""
    files = series.day()
    day = database(CGANALYZE, "day.db", *files)
    small = database(CGANALYZE, "day-part.db", *files[:len(files) // 30])
    for name in "top", "symbols", "waits":
        words = name, "--from", 1000, "--to", 1005
        compare(f"`report {name}` on 5 s, in 48 and in 1,440 files",
                *in_turn(timer(CGANALYZE, small, *words), timer(CGANALYZE, day, *words)),
                " ms", 1e3)
    compare("`report top` on the day's third hour, and on all of it",
            *in_turn(timer(CGANALYZE, day, "top", "--from", "2h", "--to", "3h"),
                     timer(CGANALYZE, day, "top")), " ms", 1e3)
    row("peak memory of `report top` on the day",
        spread([peak_mb(CGANALYZE, "report", "-d", day)], " MB"))
