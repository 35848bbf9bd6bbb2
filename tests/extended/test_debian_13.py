"""The tree on the next Debian, whose compiler and libraries are newer."""
import re

import pytest

from kernels.chroot import run_in_root
from kernels.roots import Debian
from support.programs import ROOT, run

pytestmark = pytest.mark.privileged
GROUPS = ["common", "cgrec", "cganalyze", "test"]
BUILD_AND_CHECK = """
ldconfig
cc -dumpversion
make -C tree -j"$(nproc)" WERROR=-Werror test-programs 2>build.log
make -C tree check-quick
"""


def test_it_builds_without_a_warning_and_passes_the_quick_tests(tmp_path):
    packages = {name for group in GROUPS for name in
                re.findall(r"^[^#\s]+", (ROOT / ".mk/packages" / group).read_text(), re.M)}
    (tmp_path / "job/tree").mkdir(parents=True)
    run("sh", "-c", 'tar -C "$0" -c --exclude=./build --exclude=./.git . | tar -C job/tree -x',
        ROOT)

    result = run_in_root(Debian("trixie", "amd64"), ["make", *packages], BUILD_AND_CHECK,
                         timeout=3600)

    print(result.stdout[-2000:])
    assert result.stdout.startswith("14\n")
    assert (tmp_path / "job/build.log").read_text() == ""
