"""The user stacks of a database, and their known shapes."""
import re
from collections import Counter, defaultdict

from support.elf import SOURCES


def user_stacks(db, comm="*"):
    """Counts (ending, the user frames' symbols from the outermost inwards)."""
    frames = defaultdict(list)
    for stack, symbol in db.rows("""SELECT stack_id, symbol FROM stack_frames
                                    WHERE kind IS NOT 'kernel' AND stack_id IN (
                                        SELECT stack_id FROM samples) ORDER BY 1, depth DESC"""):
        frames[stack].append(symbol)
    stacks = Counter()
    for stack, ending, count in db.rows("""
            SELECT stack_id, ending, count(*) FROM samples JOIN stacks USING (stack_id)
            WHERE event != 'offcpu-time' AND comm GLOB ? GROUP BY 1""", comm):
        stacks[ending, tuple(frames[stack])] += count
    return stacks


def endings_in(stacks, function):
    """Counts the endings of the stacks that have the function."""
    endings = Counter()
    for (ending, symbols), count in stacks.items():
        if function in symbols:
            endings[ending] += count
    return endings


def assert_shapes_of_frames(stacks):
    """For the workload `frames`: all its paths are there, whole, and no other."""
    own = set(re.findall(r"FRAME \w+ (\w+)\(", (SOURCES / "frames.c").read_text())) | {"main"}
    whole = ["main sorting compare", "main" + " recursing" * 6 + " spin", "main realigned spin",
             "main raising handler spin", "main asking_time"]
    shapes = set()
    for ending, symbols in stacks:
        # A page fault on the stack itself leaves the kernel nothing to copy.
        if own & set(symbols) and ending != "no_stack":
            assert (ending, symbols[0]) == ("root", "_start"), symbols
            shapes.add(" ".join(name for name in symbols if name in own))
    assert shapes >= set(whole), shapes
    assert all(any(full.startswith(shape) for full in whole) for shape in shapes), shapes
