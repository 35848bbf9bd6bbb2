"""The linter of the layout finds what it is meant to."""
import sys
from pathlib import Path

import pytest

from support.programs import ROOT, run


def lint(files, status):
    for name, includes in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(f'#include "{include}"\n' for include in includes))
    return run(sys.executable, ROOT / ".mk/layout.py", status=status).stderr


def test_includes_that_point_down_pass():
    assert not lint({"record/loop/a.c": ["record/loop/a.h", "base/b.h"], "record/loop/a.h": [],
                     "record/lib/base/b.h": []}, 0)


@pytest.mark.parametrize("user, used, spelled", [
    ("record/meters/a.c", "record/loop/b.h", "record/loop/b.h"),
    ("record/meters/a.c", "record/loop/b.h", "../loop/b.h"),
    ("record/lib/base/a.c", "record/lib/perfdata/b.h", "perfdata/b.h"),
    ("analyze/store/a.c", "analyze/query/b.h", "analyze/query/b.h"),
    ("analyze/query/a.c", "record/events/b.h", "record/events/b.h"),
    ("analyze/cgroups/a.c", "analyze/symbols/b.h", "analyze/symbols/b.h"),
])
def test_an_include_against_the_layout_fails(user, used, spelled):
    assert f"{user}: includes {used}" in lint({user: [spelled], used: []}, 1)


def test_a_circle_of_modules_fails():
    assert "circle" in lint({"analyze/query/a.c": ["b.h"], "analyze/query/b.c": ["a.h"],
                             "analyze/query/a.h": [], "analyze/query/b.h": []}, 1)


def test_an_unknown_folder_fails():
    assert "not in the layout" in lint({"analyze/misc/a.c": []}, 1)
