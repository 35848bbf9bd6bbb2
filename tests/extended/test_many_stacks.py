"""Reports on more samples than the shortcuts of analyze/query take in one batch."""
from support.builder import Recording
from support.programs import load
from support.reports import report

SIDE = 520


def test_each_sample_counts_once():
    r = Recording()
    for function in range(SIDE):
        for cgroup in range(5, 5 + SIDE):
            r.sample(cgroup=cgroup, stack=[f"f{function}", 0x1000])
    load(r.write())
    unsummed = ["--frames", "user"]
    assert report("symbols", "--by", "host", *unsummed, columns="samples") == SIDE * [(SIDE,)]
    assert report("missing", *unsummed, columns="samples stack_percent") == [(0, 100)]
