"""What --off-cpu and --waits add to a context switch, beside release 1."""
from statistics import median

from bench.measure import added, figure, in_turn, own_cgroup, row, spread
from bench.recorder import fresh
from support.programs import CGREC, WORKLOADS, run
from support.release1 import release_1

ROUNDS, BATCHES = 200, 100


def times_as_much(measure, ours, theirs):
    row(measure, spread(ours, " ns"), spread(theirs, " ns"),
        f"{figure(median(ours) / median(theirs))}× as much")


def switch_cost():
    """Each switch is a sleep that a task ends. Release 1 has no wakers, tails or whole stacks.

    The machine's speed drifts by more than the recorders differ. So each batch is measured against
    pingpong's yardstick, and all are scaled to the median yardstick.
    """
    recorders = [(program, *options) for program in (CGREC, release_1() / "cgrec")
                 for options in (("--off-cpu",), (), ("--off-cpu", "--waits"))]
    yardsticks = []
    with own_cgroup() as parent:
        ping, pong = (parent / "ping").create(), (parent / "pong").create()

        def relative_cost(recorder):
            output = run(*fresh(*recorder), "-G", parent.path, "-F", 1, "--",
                         WORKLOADS / "pingpong", ping.dir, pong.dir, ROUNDS, BATCHES).stdout
            batches = [tuple(map(float, line.split())) for line in output.splitlines()]
            yardsticks.extend(yardstick for _, yardstick in batches)
            return median(switch / yardstick for switch, yardstick in batches)

        sides = in_turn(*(lambda recorder=recorder: relative_cost(recorder)
                          for recorder in recorders), times=15)

    unit_ns = median(yardsticks)
    sleeps, bare, both, old_sleeps, old_bare, old_both = (
        [cost * unit_ns for cost in side] for side in sides)
    times_as_much("added to a switch by `--off-cpu`; release 1", added(sleeps, bare),
                  added(old_sleeps, old_bare))
    times_as_much("by `--off-cpu --waits`, with wakers, tails and whole stacks; release 1",
                  added(both, bare), added(old_both, old_bare))
