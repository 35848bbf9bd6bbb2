"""Release 1's programs, for benchmarks. Tests do not use them: a checkout may have no history."""
import os
from functools import cache
from pathlib import Path

from support.programs import BUILD, ROOT, run

COMMIT = "249bd299f84567a5170ce8a61cad12c796259f39"


@cache
def release_1():
    """The folder with its cgrec and cganalyze. RELEASE_1_BUILD may name one that exists."""
    if os.environ.get("RELEASE_1_BUILD"):
        return Path(os.environ["RELEASE_1_BUILD"])
    tree = BUILD.resolve() / "release-1"
    if not (tree / "Makefile").exists():
        tree.mkdir(exist_ok=True)
        archive = run("git", "-C", ROOT, "archive", COMMIT, text=False).stdout
        run("tar", "-xC", tree, input=archive, text=False)
    run("env", "-u", "MAKEFLAGS", "make", "-C", tree, f"-j{os.cpu_count()}", "BUILD=build",
        timeout=1800)
    return tree / "build"
