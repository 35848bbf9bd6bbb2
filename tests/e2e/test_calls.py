"""Reports on whole stacks, and --frames, against a plain count of the stacks that went in."""
import random
from collections import Counter

import pytest

from support.builder import KERNEL_TEXT, Recording
from support.programs import cganalyze, load
from support.reports import REPORTS, arguments, report, rows, shop

NAMES = [f"f{number}" for number in range(12)]


@pytest.fixture
def stacks():
    """Deep enough to share trunks, with recursion. Innermost first."""
    rng = random.Random(1)
    outer = [(*rng.choices(NAMES[4:], k=rng.randint(0, 14)), "main") for _ in range(12)]
    counts = Counter({(*rng.choices(NAMES[:8], k=rng.randint(1, 6)), *rng.choice(outer)):
                      rng.randint(1, 5) for _ in range(150)})
    r = Recording()
    for stack, count in counts.items():
        r.sample(pid=rng.choice([100, 200]), stack=stack, repeat=count)
    load(r.write())
    return counts


def tally(stacks, keys_of):
    sums = Counter()
    for stack, count in stacks.items():
        for key in keys_of(stack):
            sums[key] += count
    return sums


@pytest.mark.parametrize("name", ["f0", "f5", "f7", "f11", "main"])
def test_callers_and_callees(stacks, name):
    having = {stack: count for stack, count in stacks.items() if name in stack}
    assert dict(report("callers", name, columns="symbol samples")) == tally(
        having, lambda stack: [("[end of stack]", *stack[::-1])[stack[::-1].index(name)]])
    assert dict(report("callees", name, columns="symbol samples")) == tally(
        having, lambda stack: [("[self]", *stack)[stack.index(name)]])


def test_the_list_of_functions(stacks):
    found = report("calls", columns="symbol total_samples own_samples")
    assert {name: total for name, total, _ in found} == tally(stacks, set)
    assert {name: own for name, _, own in found if own} == tally(stacks, lambda stack: stack[:1])
    assert found[0] == ("main", stacks.total(), 0)


@pytest.mark.parametrize("top, words", [("main", ["--tree"]), ("f7", ["f7"])])
def test_the_call_tree(stacks, top, words):
    paths = tally(stacks, lambda s: [s[::-1][s[::-1].index(top):]] if top in s else [])
    totals = tally(paths, lambda path: [path[:end + 1] for end in range(len(path))])
    found, path = {}, ()
    for depth, name, *weights in report("calls", *words, "--param", "min_percent=0.7",
                                        columns="depth symbol total_samples own_samples"):
        assert depth <= len(path)
        if depth < len(path):
            assert weights[0] <= found[path[:depth + 1]][0], "the heavier sibling comes first"
        path = (*path[:depth], name)
        found[path] = weights
    assert found == {path: [total, paths[path]] for path, total in totals.items()
                     if total >= 0.007 * paths.total()}


@pytest.fixture
def mixed():
    r = Recording()
    r.ksymbol(KERNEL_TEXT, 0x100, "copy"), r.ksymbol(KERNEL_TEXT + 0x100, 0x100, "syscall")
    copy, syscall = KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x110
    r.mmap(100, 0x400000, 0x1000, "/opt/libz.so", build_id="ab" * 20)
    r.sample(cgroup=5, stack=[copy, syscall, "write", "main"], repeat=4)
    r.sample(cgroup=5, stack=["write", 0x400100, "main"], repeat=2)
    r.sample(cgroup=6, pid=2, stack=[copy], repeat=1)
    load(r.write())


def test_frames_keeps_one_kind_and_the_samples_that_have_it(mixed):
    def under(kind, *words, columns="symbol samples"):
        return report(*words, "--frames", kind, columns=columns)

    assert under("user", "symbols", columns="symbol percent") == [("write", 100)]
    assert under("kernel", "symbols", "--by", "host") == [("copy", 5)]
    assert under("native", "symbols", columns="dso samples") == [("/opt/libz.so", 2)]
    assert under("kernel", "top", columns="cgroup_id samples") == [(5, 4), (6, 1)]
    assert under("user", "callees", "write") == [("[self]", 6)]
    assert under("kernel", "callers", "syscall") == [("[end of stack]", 4)]
    assert under("kernel", "callers", "write") == under("python", "symbols") == []
    assert under("kernel", "calls", columns="symbol total_samples own_samples") == [
        ("copy", 5, 5), ("syscall", 4, 0)]
    assert under("native", "missing", columns="samples") == [(2,)]
    assert under("kernel", "missing") == []


@pytest.mark.parametrize("data", ["stacks", "mixed"])
def test_the_shortcuts_give_the_rows_of_their_sql(request, data):
    request.getfixturevalue(data)
    name = {"stacks": "f7", "mixed": "write"}[data]
    for words in (["callers", name], ["callees", name], ["calls"], ["calls", name],
                  ["calls", "--tree"], ["symbols"], ["symbols", "--limit", 1], ["timeline"],
                  ["top"], ["processes"], ["stacks"], ["health"]):
        for filters in [], ["--frames", "user"], ["--from", "2us"]:
            sql = cganalyze("report", *words, *filters, "--show-sql").stdout
            table = cganalyze("report", *words, *filters, "--format", "csv").stdout
            assert table.count("\n") > 1
            assert cganalyze("sql", sql, "--format", "csv").stdout == table, (words, filters)


def test_the_shortcuts_of_counts_waits_and_unnamed_code_give_the_rows_of_their_sql():
    load(shop().write())
    for name in "counts", "waits", "missing":
        for filters in [], ["--from", 0.7, "--to", 3.1]:
            found = report(name, *filters)
            assert found and rows("sql", cganalyze("report", name, *filters,
                                                   "--show-sql").stdout) == found


def test_every_report_takes_frames():
    load(shop().write())
    for name in REPORTS:
        cganalyze("report", *arguments(name), "--frames", "User")
    assert "no effect" in cganalyze("report", "waits", "--frames", "user").stderr
    assert "python" in cganalyze("report", "--frames", "perl", status=2).stderr


def test_an_unnamed_function_is_shown_and_found_by_its_start(mixed):
    cganalyze("sql", "--write", "UPDATE _symbol SET function_start = 0x4a10 WHERE name IS NULL")
    assert "libz.so+0x4a10" in cganalyze("report", "callers", "write").stdout
    assert report("symbols", "--frames", "native", columns="symbol function_start") == [
        (None, 0x4a10)]
    assert report("callees", "libz.so+0x4a10", columns="symbol samples") == [("write", 2)]


def test_a_low_share_of_whole_stacks_is_mentioned(mixed):
    def mentions(root, short):
        cganalyze("sql", "--write", f"""UPDATE _ending_sum SET ending = '{root}';
                                        UPDATE _ending_sum SET ending = '{short}'
                                        WHERE sample_count >= 4""")
        health = dict(report("health", columns="name status"))
        return health["samples_without_whole_stack"], cganalyze("report", "callers", "write").stderr

    status, warnings = mentions("root", "root")
    assert status == "ok" and "report stacks" not in warnings
    status, warnings = mentions("root", "no_rule")
    assert status == "warning" and "only 14% of the stacks" in warnings
