"""Python's frames on the other kernels, whose verifiers and task structures differ."""
import pytest

from kernels.guest import run_checks
from support.runtimes import SOURCES, check_naps, check_shapes, stacks_of

PARTS = ["calls", "generators", "threads", "forks"]
CHECKS = {
    "running": "cgrec -a -F 199 -- unshare -p -f python3 /shapes.py 0.7 " + " ".join(PARTS),
    "sleeping": "cgrec --off-cpu -F 19 -- python3 /shapes.py 1 naps",
}


@pytest.mark.parametrize("series", ["6.1", "6.12"])
def test_python_has_its_own_frames_on_and_off_the_cpu(series):
    outcome_of = run_checks(series, CHECKS, "results", packages=["python3"],
                            files={"/shapes.py": SOURCES / "shapes.py"})
    check_shapes(stacks_of(outcome_of("running").load()), "python", PARTS)
    check_naps(outcome_of("sleeping").load(), "python")
