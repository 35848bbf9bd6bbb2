"""`cganalyze export`, as far as it can be checked without a viewer; tests/viewers has the rest."""
import fcntl
import gzip
import os
import pty
import random
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.exports import (API, HOSTILE_NAMES, answers, by_root, export, folded, hostile,
                             page_data, shop)
from support.programs import CGANALYZE, TESTDATA, cganalyze, load, outside_data, run
from support.recording import wait_for

FORMATS = ["html", "folded", "pprof", "script"]
SERVER = "shop/api-7d9c/server"


@pytest.fixture
def shop_db():
    return load(shop().write())


def page_stacks(data, event=0):
    """The period of each (cgroup key, stack) in a page's data."""
    stacks, path = [], []
    for depth, name in zip(data["nodes"][::2], data["nodes"][1::2]):
        path[depth:] = [data["names"][name][0]]
        stacks.append(tuple(path[1:]))
    periods = Counter()
    for key, run_event, _, *cells in data["runs"]:
        node = 0
        for step, period in zip(cells[::3], cells[2::3]):
            node += step
            if run_event == event:
                periods[key, stacks[node]] += period * data["events"][event][2]
    return periods


def test_folded_stacks_start_at_the_cgroup(shop_db):
    assert export("folded").stdout.splitlines() == [
        "/batch/a;gzip;main;compress 600000000",
        "/batch/ab;gzip;main;compress;compress 400000000",
        "[idle];swapper;[kernel.kallsyms] 500000000",
        f"{SERVER};server;main;serve;encode 2000000000",
        f"{SERVER};server;main;serve;parse 1000000000",
    ]


def test_folded_holds_one_event_and_names_the_others(shop_db):
    assert re.search("this shows cpu-clock.*page-faults", export("folded").stderr)
    assert folded("--event", "page-faults") == {f"{SERVER};server;main;touch": 30}
    assert folded("--event", "offcpu-time") == {f"{SERVER};server;main;recv": 1500 * MS}


@pytest.mark.parametrize("filters, expected", [
    (["--cgroup", "/batch/a"], {"/batch/a": 60}),
    (["--cgroup", "/batch/"], {"/batch/a": 60, "/batch/ab": 40}),
    (["--cgroup-glob", "*b"], {"/batch/ab": 40}),
    (["--from", "2", "--to", "2.5"], {SERVER: 50, "/batch/a": 30}),
    (["--from", "2023-11-14T22:13:23Z"], {SERVER: 100}),
    (["--paths", "--cgroup", SERVER], {API: 300}),
    (["--limit", "2"], {SERVER: 300}),
])
def test_folded_filters(shop_db, filters, expected):
    assert by_root(folded("--samples", *filters)) == expected


@pytest.mark.parametrize("format", ["folded", "pprof"])
def test_a_limit_is_mentioned(shop_db, format):
    assert "lightest 3 of" in export(format, "--limit", "2", "-o", "out").stderr


@pytest.mark.parametrize("name", ["node", "odd-names", "churn", "synth-no", "recreated", "multi"])
def test_folded_totals_are_perfs(name):
    load(TESTDATA / f"{name}.data")
    expected, found = Counter(), Counter()
    for row in answers(name):
        if row["event_index"] == "0":
            # Idle time is the root's in perf, and synth-no.data does not name the root.
            path = "/" if row["cgroup_id"] == "1" else row["path"] or "#" + row["cgroup_id"]
            expected[path.replace(";", r"\x3b")] += int(row["period_sum"])
    for root, period in by_root(folded("--paths")).items():
        found["/" if root in ("[idle]", "#1") else root] += period
    assert found == expected


def test_folded_stacks_are_those_of_the_sql_views():
    db = load(TESTDATA / "node.data")
    depths = db.rows("""SELECT (SELECT count(*) FROM stack_frames WHERE stack_id = s.stack_id) AS n,
                               sum(period) FROM samples AS s GROUP BY n""")
    found = Counter()
    for stack, period in folded().items():
        found[stack.count(";") - 1] += period
    assert found == dict(depths)


def script_samples(text):
    """The thread, CPU, time, period and depth of each sample."""
    head = r"(\d+)/(\d+) +\[(\d+)\] +([\d.]+): +(\d+) "
    return [(*re.search(head, sample).groups(), sample.strip().count("\n"))
            for sample in text.split("\n\n") if sample.strip()]


def test_the_script_is_perfs():
    load(TESTDATA / "node.data")
    perfs = run("perf", "script", "-f", "-i", TESTDATA / "node.data", "--no-inline", "-F",
                "comm,pid,tid,cpu,time,period,event,ip,sym,dso").stdout
    ours = script_samples(export("script").stdout)
    assert len(ours) > 1000 and sorted(ours) == sorted(script_samples(perfs))


def test_the_script_merges_recordings_in_time_order():
    load(shop().write("a.data"), shop(hostname="other", boot_id="other").write("b.data"))
    times = [float(time) for _, _, _, time, _, _ in script_samples(export("script").stdout)]
    assert len(times) == 900 and times == sorted(times)


def test_names_cannot_forge_a_sample_of_the_script():
    r = Recording()
    r.comm(100, "# 1 2.0:\n\n")
    r.sample(stack=["f\x1b (x)"], period=5)
    load(r.write())
    head, frame, end = export("script").stdout.splitlines()
    assert head.startswith(r"\x23\x201\x202.0:\x0a\x0a  100/100 ") and not end
    assert frame.split(None, 1)[1].startswith(r"f\x1b (x) (")


@pytest.mark.parametrize("frames, expected", [("kernel", "[kernel.kallsyms]"), ("user", "main;f")])
def test_frames_of_one_kind(frames, expected):
    r = Recording()
    r.comm(100, "job")
    r.sample(stack=[KERNEL_TEXT, "f", "main"], period=5)
    load(r.write())
    assert [stack.split(";", 2)[2] for stack in folded("--frames", frames)] == [expected]


def test_samples_without_cgroups_say_so():
    load(TESTDATA / "no-cgroups.data")
    assert set(by_root(folded())) == {"[no cgroup]", "[idle]"}


def test_hostile_names_stay_text():
    load(hostile().write())
    assert set(folded()) == {f"/{name};{name};{name}" for name in HOSTILE_NAMES.values()}
    data = page_data()
    assert {path for _, _, path, _ in data["cgroups"]} >= {"/" + n for n in HOSTILE_NAMES.values()}
    assert {stack for _, stack in page_stacks(data)} == {(n, n) for n in HOSTILE_NAMES.values()}


def test_names_cannot_forge_folded_frames_or_weights():
    r = Recording()
    r.cgroup(7, "/a;b")
    r.comm(100, "x 1\n/forged;y")
    r.sample(cgroup=7, stack=["worker 2", "[u8; 4]"], period=5)
    load(r.write())
    assert folded() == {r"/a\x3bb;x 1\x0a/forged\x3by;[u8\x3b 4];worker\x202": 5}


def test_recordings_are_summed_or_chosen():
    later = shop(unix_ns=1_700_000_010 * SECOND, hostname="other")
    load(shop().write("a.data"), later.write("b.data"))
    assert by_root(folded("--samples"))[SERVER] == 600
    assert by_root(folded("--samples", "--recording", "2"))[SERVER] == 300
    assert by_root(folded("--samples", "--from", "3", "--to", "11"))[SERVER] == 150
    assert page_data()["slices"][-1][1] == 14 * SECOND


def test_ids_with_a_gap_left_by_a_drop():
    load(shop().write("a.data"), TESTDATA / "node.data", shop(boot_id="other").write("b.data"))
    cganalyze("drop", "2")
    assert folded("--samples")[f"{SERVER};server;main;serve;encode"] == 400


@pytest.mark.parametrize("limit", [1, 10, 200, 0])
def test_pruning_keeps_the_weight_of_every_frame_that_stays(limit):
    r, choose, expected = Recording(), random.Random(limit), Counter()
    r.comm(100, "job")
    for _ in range(500):
        stack = choose.choices("abcd", k=choose.randint(1, 6))
        period = choose.randint(1, 1000)
        r.sample(stack=stack[::-1], period=period)
        expected.update({("job", *stack[:depth]): period for depth in range(len(stack) + 1)})
    load(r.write())
    data, found = page_data("--limit", limit), Counter()
    for (_, stack), period in page_stacks(data).items():
        found.update({stack[:depth + 1]: period for depth in range(len(stack))
                      if stack[depth] != "[pruned]"})
    assert found == {stack: expected[stack] for stack in found}
    assert len(found) == (limit or len(expected))
    assert (data["frames"], data["prunedFrames"]) == (len(expected), len(expected) - len(found))
    assert min(found.values()) >= max((expected[s] for s in expected if s not in found), default=0)


def test_pruning_spares_a_quiet_cgroup():
    r = Recording()
    for number in range(100):
        r.sample(cgroup=7, stack=[f"busy{number}"], period=MS, repeat=2)
    r.sample(cgroup=8, stack=["quiet"], period=MS)
    load(r.write())
    assert "quiet" in [name for name, _, _ in page_data("--limit", "5")["names"]]


def test_a_filtered_page_does_not_name_bystanders(shop_db):
    page = export("html", "--cgroup", SERVER).stdout
    assert '"/batch/a"' in page  # it kept the server waiting
    assert "/batch/ab" not in page and '"compress"' not in page


def test_the_page_refers_to_nothing_outside(shop_db):
    page = export("html").stdout
    assert "default-src 'none'" in page
    assert re.findall(r'(?:src|href)="([^"]*)"', page) == ["data:,"]
    assert "://" not in page


@pytest.mark.parametrize("format", FORMATS)
def test_losses_are_mentioned(format):
    r = shop()
    r.diagnostic("ring_full", 17, affects="samples", detail="raise -m")
    load(r.write())
    assert "raise -m" in export(format, "-o", "out").stderr
    written = Path("out").read_bytes()
    if format in ("html", "pprof"):
        assert b"raise -m" in (gzip.decompress(written) if format == "pprof" else written)


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_selection_is_explained(shop_db, format):
    message = export(format, "--cgroup", "/batch", "--from", "3.5", "-o", "out").stderr
    assert "no samples are left by --cgroup and --from" in message and "--to" not in message


@pytest.mark.parametrize("variable", ["RECORDINGS_DIR", "CORPUS_DIR"])
@pytest.mark.slow
def test_outside_recordings_keep_their_totals(variable):
    folder = outside_data(variable)
    files = {line.split("\t")[0] for line in (folder / "expected.tsv").read_text().splitlines()[1:]}
    assert files
    for file in sorted(files):
        db = load(folder / file)
        data = page_data()
        totals = Counter()
        for event, total in db.rows("SELECT event, total(period) FROM samples GROUP BY event"):
            totals[re.sub(r"^cpu_\w+/cycles[/:](\w+)/?$", r"cycles:\1", event)] += total
        assert totals == {name: pytest.approx(sum(page_stacks(data, index).values()), rel=1e-12)
                          for index, (name, _, _) in enumerate(data["events"])}, file
        main_total = totals[data["events"][0][0]] if totals else 0
        assert sum(folded().values()) == pytest.approx(main_total, rel=1e-12), file
        assert gzip.decompress(export("pprof", text=False).stdout), file


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_write_leaves_the_old_file(shop_db, format):
    Path("out").write_text("good")
    before = set(os.listdir())
    result = export(format, "-o", "out", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "File too large" in result.stderr
    assert Path("out").read_text() == "good" and set(os.listdir()) == before


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_device_is_an_error(shop_db, format):
    assert "No space left" in export(format, "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_no_draft(shop_db, number):
    """The notice about --limit blocks on a full pipe while the draft exists."""
    before = set(os.listdir())
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with open(reader), open(writer), subprocess.Popen(
            [CGANALYZE, "export", "--format", "folded", "--limit", "1", "-o", "out"], stderr=writer,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        wait_for(lambda: list(Path().glob("out.*")))
        process.send_signal(number)
        assert process.wait() == -number
    assert {name for name in set(os.listdir()) - before if name.startswith("out")} == set()


def test_the_database_is_not_overwritten(shop_db):
    before = shop_db.path.read_bytes()
    os.symlink("perf.db", "link")
    os.link("perf.db", "twin")
    for name in "perf.db", "./perf.db", "link", "twin":
        assert "is the database" in export("folded", "-o", name, status=2).stderr
    assert shop_db.path.read_bytes() == before


def test_no_recording_or_other_database_is_overwritten(shop_db):
    load(shop().write("other.data"), db="other.db")
    for name, kind in ("other.data", "recording"), ("other.db", "database"):
        before = Path(name).read_bytes()
        assert f"is a {kind}" in export("folded", "-o", name, status=2).stderr
        assert Path(name).read_bytes() == before


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode_and_links(shop_db):
    export("folded", "-o", "out")
    assert os.stat("out").st_mode & 0o777 == 0o600
    os.chmod("out", 0o644)
    os.symlink("out", "link")
    export("folded", "-o", "link", "--event", "page-faults")
    assert os.path.islink("link") and os.stat("out").st_mode & 0o777 == 0o644
    assert Path("out").read_text().endswith("touch 30\n")


@pytest.mark.parametrize("format, status", [("pprof", 2), ("html", 2), ("folded", 0)])
def test_only_folded_stacks_go_to_a_terminal(shop_db, format, status):
    master, terminal = pty.openpty()
    with open(master), open(terminal):
        result = subprocess.run([CGANALYZE, "export", "--format", format], stdout=terminal,
                                stderr=subprocess.PIPE, text=True)
    assert result.returncode == status
    assert ("not for a terminal" in result.stderr) == bool(status)


def test_a_closed_pipe_ends_quietly(shop_db):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer):
        result = subprocess.run([CGANALYZE, "export", "--format", "html"], stdout=writer,
                                stderr=subprocess.PIPE)
    assert result.returncode in (0, -signal.SIGPIPE) and not result.stderr


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "needs --format"),
    (["--format", "svg"], 2, "html, folded, pprof"),
    (["--format", "html", "page.html"], 2, "-o the output"),
    (["--format", "html", "--before", "0..1"], 2, "both --before and --after"),
    (["--format", "html", "--before", "0..1", "--after", "8..9"], 1, "the time of --after"),
    (["--format", "pprof", "--paths"], 2, "go with --format folded"),
    (["--format", "html", "-o", "missing/page.html"], 1, "missing/page.html: No such file"),
    (["--format", "html", "-o", "."], 1, "Is a directory"),
    (["--format", "folded", "--event", "cycles"], 1, "cpu-clock"),
])
def test_mistakes_are_named(shop_db, words, status, message):
    assert message in cganalyze("export", *words, status=status).stderr


def test_pprof_labels_containers_and_pods_that_have_no_name_by_their_ids():
    db = load(TESTDATA / "node.data")
    profile = gzip.decompress(export("pprof", text=False).stdout)
    (pod,) = db.rows("""SELECT pod_label FROM cgroups JOIN samples USING (cgroup_key)
                        WHERE pod IS NULL AND pod_label NOT NULL LIMIT 1""")[0]
    assert b"\x32%c%s" % (len(pod), pod.encode()) in profile  # an entry of the string table
