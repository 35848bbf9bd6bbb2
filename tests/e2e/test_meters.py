"""What selects, configures and limits the meters. test_scenarios.py checks their figures."""
import itertools
import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.programs import CGREC, WORKLOADS, cgrec, command_line, load, run
from support.scenarios import MS, SECOND, assert_near, counted, slept, waited

pytestmark = pytest.mark.privileged

ACT = WORKLOADS / "act"
DEFAULTS = {"cpu-clock", "context-switches", "page-faults"}
# CAP_SYS_ADMIN stands in for both of the others.
WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
WITHOUT_PERFMON = ["setpriv", "--bounding-set=-bpf,-sys_admin,-perfmon"]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(*words):
    """For a command that makes the file `ready` when it is."""
    Path("ready").unlink(missing_ok=True)
    with subprocess.Popen(command_line(words)) as process:
        try:
            wait_until(Path("ready").exists)
            yield process
        finally:
            process.kill()


def methods(*options, **run_options):
    stderr = cgrec("-a", *options, "--", "true", **run_options).stderr
    return dict(load("perf.data").rows("SELECT event, method FROM counters")), stderr


def test_the_defaults_go_through_bpf():
    chosen, _ = methods()
    assert DEFAULTS <= set(chosen) and set(chosen.values()) == {"bpf"}
    assert methods("--no-counters")[0] == {}


@pytest.mark.parametrize("config", [
    "[stat]\n\tbig-num = false\n\tbpf-counter-events = page-faults,cgroup-switches\n",
    '\ufeff# mine\r\n[STAT]\r\n  verbose\r\n  bpf-counter-events = "cs, page-faults" # why\r\n',
    "[stat]\nbpf-counter-events=cpu-clock\nbpf-counter-events=page-faults\n[top]\n"
    f"bpf-counter-events=cpu-clock\nsort={'x' * 500}",
])
def test_perfs_configuration_chooses(home, config):
    (home / ".perfconfig").write_text(config)
    chosen, stderr = methods()
    assert [event for event in chosen if chosen[event] == "bpf"] == ["page-faults"]
    assert "cpu-clock, context-switches" in stderr
    assert f"stat.bpf-counter-events in {home}/.perfconfig" in stderr


def test_the_option_beats_perf_config_which_beats_the_home(home):
    (home / ".perfconfig").write_text("[stat]\nbpf-counter-events = page-faults\n")
    Path("other").write_text("[stat]\nbpf-counter-events = cpu-clock\n")
    env = {**os.environ, "PERF_CONFIG": "other"}
    for options, event, origin in [((), "cpu-clock", "in other"),
                                   (("--bpf-counter-events", "context-switches"),
                                    "context-switches", "--bpf-counter-events")]:
        chosen, stderr = methods(*options, env=env)
        assert [name for name in chosen if chosen[name] == "bpf"] == [event] and origin in stderr


def test_bad_counters_are_refused(home):
    assert "nonesuch" in cgrec("--counters", "nonesuch", "--", "true", status=None).stderr
    assert "no event" in cgrec("--counters", "", "--", "true", status=2).stderr
    assert "twice" in cgrec("--counters", "cs,cs", "--", "true", status=2).stderr
    many = ",".join(f"software/config=2,name=faults{i}/" for i in range(33))
    assert "at most 32" in cgrec("--counters", many, "--", "true", status=2).stderr
    (home / ".perfconfig").write_text(f"[stat]\nbpf-counter-events = {'cycles,' * 50}\n")
    assert "too long" in cgrec("--", "true", status=1).stderr
    assert not Path("perf.data").exists()


def test_a_group_takes_one_method():
    assert methods("--counters", "{cs,page-faults},{cpu-clock,migrations}", "--bpf-counter-events",
                   "cs,cpu-clock,migrations")[0] == {
        "cs": "perf", "page-faults": "perf", "cpu-clock": "bpf", "migrations": "bpf"}


def test_ordinary_counters_are_the_fallback(cgroup, stolen_ns):
    inner = (cgroup / "inner").create()
    result = run(*WITHOUT_BPF, CGREC, "-a", "--", *inner.command(WORKLOADS / "encoder", 300))
    assert "CAP_BPF" in result.stderr
    db = load("perf.data")
    assert db.column("SELECT DISTINCT method FROM counts") == ["perf"]
    assert db.diagnostics()["counts_coarse"] == 1
    assert_near("top-level cgroup", counted(db)[cgroup.path], inner.usage_ns(), 0.1, stolen_ns())
    assert_near("all CPUs", db.value("SELECT sum(value) FROM counts WHERE event = 'cpu-clock'"),
                db.value("SELECT cpus * duration_ns FROM recordings"), 0.1)


@pytest.mark.parametrize("option", ["--off-cpu", "--waits"])
def test_what_was_asked_for_needs_bpf(option):
    stderr = run(*WITHOUT_BPF, CGREC, "-a", option, "--", "true", status=1).stderr
    assert option in stderr and "CAP_BPF" in stderr


def test_sampling_goes_on_without_any_counter():
    result = run(*WITHOUT_PERFMON, CGREC, "--", ACT, "spin", 200)
    db = load("perf.data")
    assert db.value("SELECT count(*) FROM samples") > 0
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        assert "without counts" in result.stderr and "counts_missing" in db.diagnostics()


def test_switches_land_on_their_own_cgroup(cgroup):
    child = (cgroup / "child").create()
    script = f"""import os, resource as r, time
open('{child.dir}/cgroup.procs', 'w').write('0'); a = r.getrusage(r.RUSAGE_SELF)
for _ in range(500): time.sleep(0.0002)
b = r.getrusage(r.RUSAGE_SELF)
print(b.ru_nvcsw + b.ru_nivcsw - a.ru_nvcsw - a.ru_nivcsw, flush=True); os._exit(0)"""
    switches = int(cgrec("-a", "--", "python3", "-c", script).stdout)
    assert_near("switches", counted(load("perf.data"), "context-switches")[child.path], switches,
                0.02, extra=10)


@pytest.mark.parametrize("choice", ["page-faults", "none"])
def test_overlapping_selections_count_nothing_twice(cgroup, choice):
    paths = [(cgroup / name).create() for name in ("a", "a/b", "a/b/c", "ab")]
    steps = [word for i, path in enumerate(paths)
             for word in ("enter", path.dir, "fault", 1000 * (i + 1))]
    cgrec("-G", ",".join(path.path for path in paths[::-1] + paths), "--counters", "page-faults",
          "--bpf-counter-events", choice, "--", ACT, *steps)
    faults = counted(load("perf.data"), "page-faults")
    assert {path: count // 100 for path, count in faults.items()} == {
        path.path: 10 * (i + 1) for i, path in enumerate(paths)}


def test_counting_begins_and_ends_with_the_workload(cgroup):
    run(ACT, "enter", cgroup.dir, "fault", 5000)
    cgrec("-G", cgroup.path, "--", ACT, "enter", cgroup.dir, "fault", 1000)
    db = load("perf.data")
    assert counted(db, "page-faults")[cgroup.path] // 100 == 10
    assert db.rows("SELECT min(start_ns), max(end_ns) FROM counts") == db.rows(
        "SELECT 0, duration_ns FROM recordings")


def test_cgroups_and_cpus_narrow_all_meters(cgroup):
    chosen, other = (cgroup / "chosen").create(), (cgroup / "other").create()
    work = f"""mkdir -p {chosen.dir}/born/later
        for dir in {chosen.dir}/born/later {other.dir}; do for cpu in 0 1; do
            {ACT} pin $cpu enter $dir spin 100 nap 50 &
        done; done; wait"""
    cgrec("-G", chosen.path, "-C", 1, "--off-cpu", "--waits", "--", "sh", "-c", work)
    db, path = load("perf.data"), f"{chosen.path}/born/later"
    for view in ("counts", "waits", "samples"):
        assert db.column(f"SELECT DISTINCT cgroup FROM {view}") == [path]
    assert counted(db)[path] < 0.98 * chosen.usage_ns()
    assert db.column("SELECT DISTINCT cpu FROM samples") == [1]
    assert other.path in db.column("SELECT other_cgroup FROM waits")


@pytest.mark.parametrize("prefix", [[], ["unshare", "--pid", "--fork", "--mount-proc"]])
def test_off_cpu_follows_a_command_and_its_children_only(prefix):
    with running(ACT, "ready", "ready", "repeat", 100000, "nap", 10):
        result = run(*prefix, CGREC, "--off-cpu", "--", "sh", "-c",
                     f"{ACT} nap 200 >/dev/null & echo $$ $!; wait")
    shell, child = map(int, result.stdout.split())
    rows = load("perf.data").rows("""
        SELECT pid, sum(period) FROM samples WHERE event = 'offcpu-time' GROUP BY pid""")
    assert set(dict(rows)) == {shell, child} and dict(rows)[child] > 195 * MS


@pytest.mark.parametrize(("mode", "leaf"), [("auto", "clock_nanosleep"),
                                            ("fp", "hrtimer_nanosleep")])
def test_off_cpu_of_a_process_that_never_wakes(mode, leaf):
    with running(ACT, "ready", "ready", "idle", 600000) as sleeper:
        cgrec("-p", sleeper.pid, "--off-cpu", "--call-graph", mode, "--duration", 0.3)
    db = load("perf.data")
    assert db.rows("SELECT pid, comm, period, instr(symbol, ?) > 0 FROM samples", leaf) == [
        (sleeper.pid, "act", db.value("SELECT duration_ns FROM recordings"), True)]


def test_a_sleep_is_marked_where_its_frame_pointers_were_cut():
    cgrec("--off-cpu", "--call-graph", "fp", "--", ACT, "deep-nap", 20)
    frames = load("perf.data").column("""
        SELECT symbol FROM stack_frames WHERE stack_id = (
            SELECT stack_id FROM samples JOIN stack_frames AS f USING (stack_id)
            WHERE event = 'offcpu-time' AND f.symbol = 'descend')
        ORDER BY depth""")
    assert 124 <= frames.count("descend") <= 126 and frames[-1] == "[truncated]"


def test_the_threshold_decides_what_is_summed():
    def naps(threshold):
        cgrec("--off-cpu", "--off-cpu-thresh", threshold, "--interval", 60000, "--", ACT, "repeat",
              5, "nap", 20)
        return load("perf.data").value("""
            SELECT count(*) FROM samples JOIN stack_frames AS f USING (stack_id)
            WHERE event = 'offcpu-time' AND f.symbol = 'nap'""")

    assert (naps(10), naps(10000)) == (5, 1)


def test_long_waits_are_shared_by_the_time_that_each_held_the_cpu(cgroup):
    """The hogs' own counts tell their shares, since the victim waits nearly all the time."""
    victim, big, small = ((cgroup / name).create() for name in ("victim", "big", "small"))
    with ExitStack() as stack:
        for member, nice in ((victim, 19), (big, 0), (small, 5)):
            stack.enter_context(running("nice", "-n", nice, ACT, "pin", 1, "enter", member.dir,
                                        "ready", "ready", "spin", 600000))
        # Each interval splits the wait, which on a busy machine would outlast the CPU's history.
        cgrec("-G", cgroup.path, "--waits", "--interval", 50, "--duration", 1.5)
    db = load("perf.data")
    waits, counts = waited(db, victim.path), counted(db)
    for hog in (big, small):
        assert_near(hog.path, waits[hog.path], counts[hog.path], 0.1, extra=5 * MS)


def test_a_low_descriptor_limit_is_named_wherever_it_strikes():
    for limit in itertools.count(16):
        result = run("prlimit", f"--nofile={limit}", CGREC, "-C", 0, "--waits", "--", "true",
                     status=None)
        if result.returncode == 0:
            break
        assert result.returncode == 1 and "ulimit -n" in result.stderr.splitlines()[-1], limit
    assert load("perf.data").value("SELECT count(*) FROM counts")


def test_rotated_files_add_up(cgroup, stolen_ns):
    busy, asleep = (cgroup / "busy").create(), (cgroup / "asleep").create()
    with running(ACT, "enter", asleep.dir, "ready", "ready", "idle", 600000):
        cgrec("-a", "--off-cpu", "--waits", "--rotate", 1, "--", ACT, "enter", busy.dir, "spin",
              2500)
    db = load(*sorted(Path().glob("perf*.data*")))
    files, duration = db.rows("SELECT count(*), sum(duration_ns) FROM recordings")[0]
    assert files >= 3 and slept(db)[asleep.path] == duration
    assert_near("busy", counted(db)[busy.path], busy.usage_ns(), 0.05, 10 * MS + stolen_ns())
    waits = db.value("SELECT sum(wait_ns) FROM waits WHERE cgroup = ?", busy.path)
    assert 0.95 * 2.5 * SECOND < counted(db)[busy.path] + waits < duration


def test_a_full_map_is_counted_and_draining_prevents_it(cgroup):
    def churn(interval):
        cgrec("-C", 0, "-F", 9, "--interval", interval, "--", "taskset", "-c", 0,
              WORKLOADS / "short_lives", cgroup.dir, 8500, 0)
        db = load("perf.data")
        jobs = [path for path in counted(db) if path and path.startswith(f"{cgroup.path}/job-")]
        return len(jobs), db.diagnostics().get("counts_map_full", 0)

    jobs, lost = churn(600000)
    assert 8000 < jobs <= 8192 and jobs + lost >= 8500
    assert churn(200) == (8500, 0)


def descriptors(pid):
    return {path: os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}


def test_descriptors_do_not_grow_with_cgroups(cgroup):
    def count():
        with running(CGREC, "-a", "--", "sh", "-c", ": >ready; exec sleep 1") as recorder:
            return sum("anon_inode" in name for name in descriptors(recorder.pid).values())

    before = count()
    for i in range(200):
        (cgroup / str(i)).create()
    assert count() == before


def test_no_bpf_object_outlives_a_killed_recorder():
    def live(kind):
        return {item["id"] for item in json.loads(run("bpftool", "-j", kind, env={
            "PATH": "/usr/sbin:/usr/bin"}).stdout)}

    with running(CGREC, "-a", "--off-cpu", "--waits", "--", "sh", "-c",
                 "echo $$ >pid; : >ready; exec sleep 60") as recorder:
        lines = [line.split() for path in descriptors(recorder.pid)
                 for line in (path.parents[1] / "fdinfo" / path.name).read_text().splitlines()]
    owned = {kind: {int(line[1]) for line in lines if line[:1] == [f"{kind}_id:"]}
             for kind in ("prog", "map", "link")}
    try:
        assert all(owned.values())
        wait_until(lambda: not any(ids & live(kind) for kind, ids in owned.items()))
    finally:
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
