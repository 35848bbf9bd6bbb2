"""What a scenario of tests/scenarios leaves behind, on the host or in a guest."""
import os
import re

from support.programs import cganalyze, load, run
from support.reports import report

MS = 10**6
SECOND = 10**9


class Outcome:
    def __init__(self, folder, parent, home, tolerance=0.02):
        self.folder = folder
        self.parent = parent
        self.tolerance = tolerance  # of counts
        self.env = {**os.environ, "HOME": str(home)}

    def load(self, name="perf"):
        """With the recorded names alone: the cgroups are gone, or were another machine's."""
        return load("--live", "never", self.folder / f"{name}.data", db=f"{name}.db", env=self.env)

    def path(self, name):
        return f"{self.parent}/{name}"

    def text(self, name):
        return (self.folder / name).read_text()

    def numbers(self, name):
        """A file with a cgroup's name and a number on each line, by path."""
        lines = map(str.split, self.text(name).splitlines())
        return {self.path(cgroup): int(number) for cgroup, number in lines}

    @property
    def steal_ns(self):
        before, after = map(int, self.text("steal").split())
        return (after - before + bool(after)) * SECOND // os.sysconf("SC_CLK_TCK")

    def perf_report(self, *options):
        """The rows of `perf report` for each event, as lists of columns."""
        result = run("perf", "report", "-f", "-i", self.folder / "perf.data", "--stdio", "-g",
                     "none", "-t", "\t", *options, env=self.env)
        parts = re.split(r"^# Samples: .* of events? '(.*)'$", result.stdout, flags=re.M)[1:]
        return {event: [[column.strip() for column in line.split("\t")]
                        for line in text.splitlines() if line.strip() and line[0] != "#"]
                for event, text in zip(parts[::2], parts[1::2])}


def counted(db, event="cpu-clock"):
    return dict(db.rows("""SELECT cgroup, sum(value) FROM counts WHERE event = ? AND NOT is_idle
                           GROUP BY cgroup""", event))


def slept(db, function=None):
    """Off-CPU time by cgroup, optionally only with a function on the stack."""
    return dict(db.rows("""
        SELECT cgroup, sum(period) FROM samples AS s
        WHERE event = 'offcpu-time' AND (?1 IS NULL OR EXISTS (
            SELECT 1 FROM stack_frames AS f WHERE f.stack_id = s.stack_id AND f.symbol = ?1))
        GROUP BY cgroup""", function))


def waited(db, cgroup):
    """A cgroup's waits by the neighbour's path, or else by cause."""
    return dict(db.rows("""SELECT coalesce(other_cgroup, cause), sum(wait_ns) FROM waits
                           WHERE cgroup = ? GROUP BY 1""", cgroup))


def first_row(outcome, columns, cgroup="victim"):
    """Of `report why`. `pytest -rP` shows all rows."""
    outcome.load()
    words = "why", "--cgroup", outcome.path(cgroup)
    print(cganalyze("report", *words).stdout)
    return report(*words, columns=columns)[0]


def assert_near(what, measured, expected, tolerance, extra=0):
    """`extra` widens the upper bound. `pytest -rP` shows the figures."""
    print(f"{what}: {measured} against {expected}, {100 * (measured / expected - 1):+.2f}%")
    assert expected * (1 - tolerance) <= measured <= expected * (1 + tolerance) + extra, what
