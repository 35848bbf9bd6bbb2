"""The guide's commands that record. tests/e2e/test_docs.py runs those that report."""
import json
import re

from kernels.guest import run_in_guest
from support.examples import guide_script

HEADINGS = ["Guide", "A container burns CPU", "It died", "Did the deploy make it worse?"]
JOB = """
mkdir $CGROUPS/hog
sh -c 'echo 0 >$CGROUPS/hog/cgroup.procs; exec act count 900000' &
{}
cganalyze load
cganalyze report symbols --format json --limit 1 --cgroup /hog >hottest.json
"""


def test_the_commands_lead_to_the_function_of_a_hog(tmp_path):
    results = run_in_guest("6.1", JOB.format("".join(map(guide_script, HEADINGS))), tmp_path)

    hottest = json.loads((results / "hottest.json").read_text())
    assert [row["symbol"] for row in hottest] == ["count"]
    for page in "page.html", "change.html":
        assert re.search(r'<script id="data".*"count"', (results / page).read_text(), flags=re.S)
