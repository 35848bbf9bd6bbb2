"""Python's own test suite, beside py-spy."""
import math
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.programs import cgrec, load
from support.recording import background
from support.runtimes import DEBIAN_PYTHON, find_program, is_whole, record, share, stacks_of

pytestmark = [pytest.mark.privileged, pytest.mark.slow]

SUITE = [DEBIAN_PYTHON, "-B", "-m", "test"]
SECONDS = 20


def test_the_stacks_of_pythons_test_suite_reach_the_root():
    db = record(*SUITE, "test_asyncio.test_taskgroups", "test_json", "test_queue", "test_difflib",
                "test_generators", "test_dataclasses", "test_decimal")
    stacks = stacks_of(db, "true")
    assert share(stacks, lambda stack: stack.ending == "root") >= 0.97
    assert share(stacks, lambda stack: is_whole(stack, "python")) >= 0.9


def leaves_of_py_spy(path):
    leaves, text = Counter(), path.read_text()
    for name, file, count in re.findall(r"([^; ]+) \(([^;:]*):\d+\) (\d+)$", text, re.M):
        leaves[name, Path(file).name] += int(count)
    return leaves


def test_the_ten_hottest_functions_are_those_of_py_spy():
    py_spy = find_program("py-spy") or pytest.skip("py-spy is not installed")
    # py-spy counts by the wall clock. Short tests in a loop spread any other load evenly over them.
    command = [*SUITE, "--forever", "test_fractions", "test_difflib", "test_configparser",
               "test_dataclasses", "test_pprint"]
    with background(*command, stdout=subprocess.DEVNULL) as suite:
        with background(py_spy, "record", "-r", 200, "-d", SECONDS, "-f", "raw", "-o", "py-spy.txt",
                        "-p", suite.pid, stdout=subprocess.DEVNULL) as peer:
            cgrec("--duration", SECONDS, "-p", suite.pid)
            peer.wait()
    theirs, ours = leaves_of_py_spy(Path("py-spy.txt")), Counter()
    for stack in stacks_of(load(), "true"):
        for leaf in [frame for frame in stack.frames if frame.kind == "python"][-1:]:
            ours[leaf.symbol.rsplit(".", 1)[-1], Path(leaf.file).name] += stack.weight
    assert theirs.total() > 500
    for function in {name for side in (ours, theirs) for name, _ in side.most_common(10)}:
        our_share, their_share = (side[function] / side.total() for side in (ours, theirs))
        deviation = math.sqrt(max(our_share, their_share) / theirs.total())
        print(f"{our_share:6.1%} {their_share:6.1%}", *function)
        assert abs(our_share - their_share) < 4 * deviation, function
