"""Recordings that real tools wrote, as test parameters, and the tables of answers beside them."""
import os
from pathlib import Path

import pytest

from support.programs import TESTDATA


def files_in(variable, pattern="*.data"):
    """The files of the folder that the variable names; without it, one skipped parameter."""
    if not os.environ.get(variable):
        return [pytest.param(None, id=variable,
                             marks=pytest.mark.skip(reason=f"{variable} is not set"))]
    paths = sorted(Path(os.environ[variable]).resolve().glob(pattern))
    assert paths, f"{variable} holds no {pattern}"
    return [pytest.param(path, id=path.name) for path in paths]


def own_files(pattern="*.data"):
    return [pytest.param(path, id=f"testdata/{path.name}")
            for path in sorted(TESTDATA.glob(pattern))]


def table(path):
    """The rows of a file of tab-separated values, which knows no quoting."""
    header, *rows = (line.split("\t") for line in path.read_text().rstrip("\n").split("\n"))
    return [dict(zip(header, row, strict=True)) for row in rows]
