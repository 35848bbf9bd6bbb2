"""Each version of Go that is found on PATH, or in a folder below $RUNTIMES_DIR."""
import re

import pytest

from support.go import LINKINGS, check_stripped
from support.programs import run
from support.runtimes import find

pytestmark = [pytest.mark.privileged, pytest.mark.slow]


@pytest.fixture(**find("go", lambda go: re.search(r"go1\.\d+", run(go, "version").stdout)[0]))
def go(request):
    return request.param


@pytest.mark.parametrize("linking", LINKINGS)
def test_a_stripped_program_has_the_names_and_lines_of_the_whole_one(go, linking):
    print(f"{check_stripped(go, linking):.2%} named")
