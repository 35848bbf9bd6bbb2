"""Real recordings of Python and Java, in the page and in `go tool pprof`."""
import colorsys
import re

import pytest

from support.exports import export
from support.programs import cgrec, load, run
from support.runtimes import (DEBIAN_JAVA, DEBIAN_PYTHON, SOURCES, compile_shapes, python_command,
                              source_lines)

pytestmark = [pytest.mark.privileged, pytest.mark.slow]

# A function of each program, its file, and the line on which it spends its time.
CALLERS = {"python": ("Ledger.__init__", str(SOURCES / "shapes.py"), "self.total = spin()"),
           "java": ("Shapes.inner", "Shapes.java", "return spin(300) + 1;")}


@pytest.fixture(scope="module", params=list(CALLERS))
def recorded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    command = (python_command(DEBIAN_PYTHON, 1, "calls") if request.param == "python"
               else [*compile_shapes(DEBIAN_JAVA, folder), 1, "inlining"])
    cgrec("-o", folder / "perf.data", "--", *command)
    return request.param, folder / "perf.data"


def test_pprof_has_the_file_and_the_line_of_a_call(recorded):
    kind, recording = recorded
    function, file, call = CALLERS[kind]
    load(recording)
    export("pprof", "--frames", kind, "-o", "profile.pb.gz")
    top = run("go", "tool", "pprof", "-top", "-cum", "-lines", "profile.pb.gz").stdout
    line = re.search(rf" {re.escape(function)} {re.escape(file)}:(\d+)", top)[1]
    assert source_lines(kind)[int(line) - 1].strip() == call
    assert "PyEval" not in top and "libjvm" not in top


def hue_of(red, green, blue, _alpha=None):
    return 360 * colorsys.rgb_to_hsv(red, green, blue)[0]


def test_the_page_paints_frames_like_the_key_of_their_kind(recorded, show):
    kind, recording = recorded
    page = show(recording)
    keys = {name: hue_of(*map(int, re.findall(r"\d+", page.driver.execute_script(
        f"return getComputedStyle(document.querySelector('.key.{name}'), '::before')"
        ".backgroundColor")))) for name in ("native", "python", "java")}
    own, native = {"python": ("repeat", "Py_RunMain"), "java": ("Shapes.repeat", "JavaMain")}[kind]
    painted = {}
    for depth in range(20):
        hue = hue_of(*page.frame_colour(0.5, depth))
        painted[page.frame_name(0.5, depth)] = min(keys, key=lambda name: abs(keys[name] - hue))
    assert (painted[own], painted[native]) == (kind, "native")
