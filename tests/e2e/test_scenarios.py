"""Counts, sleeps and waits against what the kernel and the workloads say really happened.

tests/kernels runs the same checks on recordings from guests, with a `scenario` of its own.
"""
import os
import uuid
from pathlib import Path

import pytest

from support.cgroups import Cgroup, perf_event_mount
from support.programs import BUILD, ROOT, WORKLOADS, Database, run
from support.recording import perf_samples_by_cgroup, share_in
from support.scenarios import MS, SECOND, Outcome, assert_near, counted, slept, waited

pytestmark = pytest.mark.privileged


def cpu_mount():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    v1 = [m[1] for m in mounts if m[2] == "cgroup" and "cpu" in m[3].split(",")]
    return Path(v1[0]) if v1 else perf_event_mount()


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """Runs a scenario on this machine, once however many tests ask for it."""
    outcomes, parents = {}, []

    def outcome_of(name):
        if name not in outcomes:
            folder, home = tmp_path_factory.mktemp(name), tmp_path_factory.getbasetemp() / "home"
            parent = f"/cgrec-test-{uuid.uuid4().hex[:8]}"
            parents.extend(Cgroup(mount, parent).create()
                           for mount in {perf_event_mount(), cpu_mount()})
            home.mkdir(exist_ok=True)
            outcome = Outcome(folder, parent, home)
            run("sh", "-eu", ROOT / f"tests/scenarios/{name}.sh", cwd=folder,
                env={**outcome.env, "REAL_CGREC": str(BUILD / "cgrec"),
                     "PATH": f"{ROOT}/tests/scenarios/host:{BUILD}:{WORKLOADS}:"
                             f"{os.environ['PATH']}",
                     "PARENT": parent, "CGROUPS": perf_event_mount(), "CPU_CGROUPS": cpu_mount()})
            outcomes[name] = outcome
        return outcomes[name]

    yield outcome_of
    for parent in parents:
        parent.remove()


def assert_billed(outcome, db, *names):
    """cpu-clock agrees with cpu.stat."""
    usage, counts = outcome.numbers("usage"), counted(db)
    for path in map(outcome.path, names):
        assert_near(path, counts[path], usage[path], outcome.tolerance, outcome.steal_ns)


class TestMainJob:
    def test_names_come_from_events_and_handles(self, scenario):
        job = scenario("main_job")
        db = Database(job.folder / "perf.db")
        sources = dict(db.rows("SELECT path, source FROM cgroups"))
        tenants = [job.path(f"tenants/tenant-{i}.scope") for i in range(20)]
        assert [sources[path] for path in tenants] == ["event"] * 20
        assert sources[job.path("survivor")] == "handle"
        assert set(tenants) == set(db.column(
            "SELECT DISTINCT cgroup FROM samples WHERE symbol GLOB 'work_*' AND cgroup GLOB ?",
            job.path("*")))
        assert_billed(job, db, "survivor")

    def test_perf_finds_the_same_samples(self, scenario):
        job = scenario("main_job")
        (rows,) = filter(None, job.perf_report("--no-children", "-F", "sample,cgroup").values())
        ours = job.load().rows("SELECT cgroup, count(*) FROM samples GROUP BY cgroup")
        theirs = {}
        for count, path in rows:
            theirs[path] = theirs.get(path, 0) + int(count)
        assert theirs == dict(ours)

    @pytest.mark.parametrize("mode", ["auto", "dwarf"])
    def test_a_process_keeps_its_cgroup_while_it_exits(self, scenario, mode):
        exits = scenario("exits")
        db, path = exits.load(mode), exits.path("brief")
        assert share_in(db, "do_exit", "*") > 0
        assert db.column("SELECT DISTINCT cgroup FROM samples") == [path]
        assert list(perf_samples_by_cgroup(exits.folder / f"{mode}.data")) == [path]


class TestCounts:
    def test_short_lived_cgroups_are_named_and_counted(self, scenario):
        lives = scenario("short_lives")
        usage, counts = lives.numbers("usage"), counted(lives.load())
        jobs = [lives.path(f"job-{i}") for i in range(200)]
        # cpu.stat also bills a stall from before the move, as emulation has; a job spins 50 ms.
        assert [job for job in jobs if counts[job] <= min(usage[job], 50 * MS) / 2] == []
        assert_near("200 jobs", sum(map(counts.get, jobs)), sum(map(usage.get, jobs)),
                    lives.tolerance, lives.steal_ns)

    def test_lifetimes(self, scenario):
        lives = scenario("short_lives")
        spans = lives.load().column("SELECT removed_ns - created_ns FROM cgroups WHERE path GLOB ?",
                                    lives.path("job-*"))
        assert len(spans) == 200 and min(spans) >= 50 * MS

    def test_depth_has_no_limit(self, scenario):
        lives = scenario("short_lives")
        assert_billed(lives, lives.load(), "/".join(map(str, range(2, 15))))

    def test_moves_split_the_time(self, scenario):
        moves = scenario("moves")
        assert_billed(moves, moves.load(), "entered", "from", "to")

    def test_idle_and_busy_time_add_up_to_the_cpus(self, scenario):
        db = scenario("moves").load()
        total, idle = db.rows("""SELECT sum(value), sum(value * is_idle) FROM counts
                                 WHERE event = 'cpu-clock'""")[0]
        assert_near("all CPUs", total, db.value("SELECT cpus * duration_ns FROM recordings"),
                    scenario("moves").tolerance)
        assert idle <= total - sum(scenario("moves").numbers("usage").values()) * 0.95

    def test_a_cpu_that_never_switches_reports_each_interval(self, scenario):
        hog = scenario("no_switch")
        shares = hog.load().column("""
            SELECT 1.0 * value / (end_ns - start_ns) FROM counts
            WHERE event = 'cpu-clock' AND cgroup = ? AND end_ns - start_ns > ?""",
                                   hog.path("hog"), 150 * MS)
        assert len(shares) >= 3 and 0.8 < sorted(shares)[len(shares) // 2] < 1.1

    def test_both_methods_agree(self, scenario):
        both = scenario("both_ways")
        by_bpf, mixed = both.load("bpf"), both.load("mixed")
        assert dict(mixed.rows("SELECT DISTINCT event, method FROM counts")) == {
            "cpu-clock": "perf", "context-switches": "perf", "page-faults": "perf",
            "cpu-migrations": "bpf"}
        # An ordinary cpu-clock stands still during a switch, which shows in a frequent sleeper.
        for event, names in (("cpu-clock", ["a", "a/below"]), ("context-switches", ["b"]),
                             ("page-faults", ["a", "a/below", "b"])):
            ours, theirs = counted(by_bpf, event), counted(mixed, event)
            assert set(ours) == set(theirs) == set(map(both.path, ("a", "a/below", "b")))
            # Around a switch that the kernel kept from BPF, a stranger's faults are shared by time.
            is_blurred = event == "page-faults" and "switches_missed" in by_bpf.diagnostics()
            for path in map(both.path, names):
                assert_near(f"{event} in {path}", ours[path], theirs[path], both.tolerance,
                            extra=200 * is_blurred)


class TestOffCpu:
    def assert_napped(self, sleeps, name, measured, nominal):
        """A timer can be late, but then the sleeper's own clock has seen that too."""
        assert_near(name, measured, nominal, 0.03,
                    extra=max(0, int(sleeps.text(name)) - nominal * 1.03))

    def test_sleeps_add_up_under_their_function(self, scenario):
        sleeps = scenario("sleeps")
        db = sleeps.load()
        self.assert_napped(sleeps, "sleeper", slept(db, "nap")[sleeps.path("sleeper")], 2 * SECOND)
        naps = db.column("""
            SELECT period FROM samples JOIN stack_frames AS f USING (stack_id)
            WHERE event = 'offcpu-time' AND cgroup = ? AND f.symbol = 'nap' ORDER BY time_ns""",
                         sleeps.path("sleeper"))
        assert len(naps) <= 4, "short sleeps are summed for each interval"
        assert naps[-1] > 0.99 * SECOND, "a long sleep is a sample of its own"
        assert slept(db, "hrtimer_nanosleep")[sleeps.path("sleeper")] == sum(naps)

    def test_perf_reports_the_same(self, scenario):
        sleeps = scenario("sleeps")
        rows = sleeps.perf_report("--no-children", "-F", "period,cgroup,parent", "-p", "^nap$")
        (period,) = [int(period) for period, *rest in rows["offcpu-time"]
                     if rest == [sleeps.path("sleeper"), "nap"]]
        self.assert_napped(sleeps, "sleeper", period, 2 * SECOND)

    def test_waking_on_another_cpu_counts_once(self, scenario):
        sleeps = scenario("sleeps")
        self.assert_napped(sleeps, "wanderer", slept(sleeps.load(), "nap")[sleeps.path("wanderer")],
                           SECOND)

    def test_sleeps_are_cut_at_both_ends(self, scenario):
        sleeps = scenario("sleeps")
        db = sleeps.load()
        duration = db.value("SELECT duration_ns FROM recordings")
        assert slept(db)[sleeps.path("early")] == duration
        assert SECOND < slept(db, "main")[sleeps.path("late")] < duration

    def test_a_deep_stack_is_whole(self, scenario):
        sleeps = scenario("sleeps")
        frames = sleeps.load().column("""
            SELECT symbol FROM stack_frames WHERE stack_id = (
                SELECT stack_id FROM samples JOIN stack_frames AS f USING (stack_id)
                WHERE event = 'offcpu-time' AND cgroup = ? AND f.symbol = 'descend')
            ORDER BY depth""", sleeps.path("deep"))
        assert frames.count("descend") == 201 and frames[-1] == "_start"


class TestWaits:
    def test_the_hog_is_blamed_and_the_bystander_is_not(self, scenario):
        cpu = scenario("neighbours")
        db = cpu.load()
        victim, bystander = (waited(db, cpu.path(name)) for name in ("victim", "bystander"))
        total = sum(victim.values())
        print({cause: f"{100 * wait / total:.2f}%" for cause, wait in victim.items()})
        # On a busy machine, strangers take their turns too; cpu.stat tells for how long.
        strangers = max(0, 2500 * MS - sum(cpu.numbers("usage").values()))
        assert victim[cpu.path("hog")] >= 0.9 * max(total - strangers, total / 2)
        assert victim.get(cpu.path("bystander"), 0) < 0.02 * total
        # The victim needs further turns to see that its time is up, and to exit.
        assert_near("running and waiting", total + counted(db)[cpu.path("victim")], 1500 * MS, 0.05,
                    extra=150 * MS)
        assert bystander["self"] > 1.5 * counted(db)[cpu.path("bystander")], "two wait for one"

    @pytest.mark.parametrize("name", ["alone", "beside"])
    def test_quota_waits_match_the_throttled_time(self, scenario, name):
        quota = scenario("quota")
        db, path = quota.load(), quota.path(name)
        throttled = quota.numbers("throttled")[path]
        assert_near(path, waited(db, path)["quota"], throttled, 0.1)
        ((limit, period, recorded),) = db.rows("""
            SELECT quota_ns, period_ns, sum(throttled_ns) FROM throttling WHERE cgroup = ?
            GROUP BY 1, 2""", path)
        assert (limit, period) == (20 * MS, 100 * MS)
        assert throttled <= recorded <= throttled + 100 * MS
        if name == "beside":
            assert waited(db, path)[quota.path("neighbour")] > 0
