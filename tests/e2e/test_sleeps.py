"""Wakers, tails and whole stacks of sleeps, and the histogram of waits.

tests/kernels runs the classes on recordings from guests too.
"""
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from e2e.test_scenarios import scenario  # noqa: F401
from e2e.test_stacks import unwinder_of
from support.programs import WORKLOADS, cgrec, load, run
from support.recording import ACT, background, recording, wait_for
from support.scenarios import MS, SECOND, assert_near, counted, slept, waited

pytestmark = [pytest.mark.privileged, pytest.mark.slow]

HANDOFFS = WORKLOADS / "handoffs"
ON_STACK = "EXISTS (SELECT 1 FROM stack_frames WHERE stack_id = s.{} AND symbol GLOB '{}')"
# In the kernel or in libc. A sleep whose wake-up the kernel kept from BPF has no kernel frames.
NAPPING = ON_STACK.format("stack_id", "*nanosleep*")
AWAITING = ON_STACK.format("stack_id", "await_request")


def symbols(db, stack_id):
    return db.column("SELECT symbol FROM stack_frames WHERE stack_id = ? ORDER BY depth", stack_id)


def whole_share(db, *cgroups):
    marks = ", ".join("?" * len(cgroups))
    return db.value(f"""SELECT total(sleep_ns * (ending IS 'root')) / total(sleep_ns)
                        FROM sleeps LEFT JOIN stacks USING (stack_id)
                        WHERE cgroup IN ({marks})""", *cgroups)


class TestWakers:
    @pytest.mark.parametrize("kind", ["pipe", "unix", "tcp"])
    def test_a_reader_is_woken_by_the_writer(self, scenario, kind):  # noqa: F811
        wakers = scenario("wakers")
        db = wakers.load()
        rows = db.rows(f"""
            SELECT waker_cgroup, waker_comm, waker_stack_id, sum(sleep_ns) FROM sleeps AS s
            WHERE cgroup = ? AND {AWAITING} GROUP BY 1, 2, 3 ORDER BY 4 DESC""",
                       wakers.path(f"{kind}-reader"))
        cgroup, comm, stack_id, _ = rows[0]
        assert (cgroup, comm) == (wakers.path(f"{kind}-writer"), "handoffs")
        sent_ns = sum(row[3] for row in rows if "send_request" in symbols(db, row[2]))
        assert sent_ns > max(100 * MS, 0.8 * sum(row[3] for row in rows))
        stack = symbols(db, stack_id)
        assert stack.index("ksys_write") < stack.index("send_request") < stack.index("main")

    def test_a_timer_is_no_waker_whoever_runs(self, scenario):  # noqa: F811
        wakers = scenario("wakers")
        assert wakers.load().rows(f"""
            SELECT waker_cgroup, waker_comm, waker_stack_id, sum(count) FROM sleeps AS s
            WHERE cgroup = ? AND {NAPPING}
            GROUP BY 1, 2, 3""", wakers.path("timer")) == [(None, None, None, 30)]

    def test_a_stall_shows_in_each_interval_and_all_of_it_has_its_waker(self,
                                                                        scenario):  # noqa: F811
        wakers = scenario("wakers")
        pieces = wakers.load().rows(f"""
            SELECT sleep_ns, count, max_ns, waker_cgroup FROM sleeps AS s
            WHERE cgroup = ? AND {AWAITING} ORDER BY time_ns""", wakers.path("stall-reader"))
        lengths, counts, longest, cgroups = zip(*pieces)
        assert len(pieces) >= 3 and sum(counts) == 1
        assert sum(lengths) == longest[-1] > 1.3 * SECOND
        assert set(cgroups) == {wakers.path("stall-writer")}

    def test_two_callers_at_one_depth_get_their_own_time(self, scenario):  # noqa: F811
        wakers = scenario("wakers")
        db, path = wakers.load(), wakers.path("callers")
        own_clock = dict(zip(("short_sleeper", "long_sleeper"),
                             map(int, wakers.text("callers").split())))
        for name, nominal in ("short_sleeper", 10 * MS), ("long_sleeper", 30 * MS):
            ((count, longest, total),) = db.rows(f"""
                SELECT sum(count), max(max_ns), sum(sleep_ns) FROM sleeps AS s
                WHERE cgroup = ? AND {ON_STACK.format("stack_id", name)}
                    AND {NAPPING}""", path)
            # The sleeper's own clock also has late timers, and its waits for a CPU.
            assert_near(name, total, 25 * nominal, 0.05, extra=own_clock[name] - 25 * nominal)
            assert count == 25 and total / count <= longest < total - 20 * nominal
        assert whole_share(db, path) >= 0.95

    def test_a_sleep_from_before_the_recording_has_its_user_stack(self, scenario):  # noqa: F811
        wakers = scenario("wakers")
        db, path = wakers.load(), wakers.path("early")
        assert slept(db)[path] == db.value("SELECT duration_ns FROM recordings")
        assert "nap" in symbols(db, db.value("""SELECT stack_id FROM sleeps WHERE cgroup = ?
                                                ORDER BY time_ns DESC LIMIT 1""", path))


class TestThreadTime:
    @pytest.mark.parametrize("name", ["ping", "pong", "napper", "idler", "spinner"])
    def test_running_waiting_and_blocked_add_up(self, scenario, name):  # noqa: F811
        threads = scenario("thread_time")
        db, path = threads.load(), threads.path(name)
        parts = counted(db).get(path, 0), sum(waited(db, path).values()), slept(db).get(path, 0)
        assert_near(f"{name} {parts}", sum(parts), db.value("SELECT duration_ns FROM recordings"),
                    threads.tolerance)

    def test_a_storm_is_learned_and_what_was_thinned_is_counted(self, scenario):  # noqa: F811
        threads = scenario("thread_time")
        db = threads.load()
        assert whole_share(db, threads.path("ping"), threads.path("pong")) > 0.5
        assert db.diagnostics().get("sleeps_thinned", 0) == db.value("""
            SELECT total(count) FROM sleeps JOIN stacks USING (stack_id)
            WHERE ending = 'thinned'""")

    def test_the_histogram_holds_every_wait(self, scenario):  # noqa: F811
        threads = scenario("thread_time")
        db, path = threads.load(), threads.path("ping")
        ((count, least, most),) = db.rows("""
            SELECT sum(count), sum(count * low_ns), sum(count * high_ns) FROM wait_histogram
            WHERE cgroup = ?""", path)
        assert least <= sum(waited(db, path).values()) <= most < 2 * least + 1024 * count
        assert_near("waits and switches", count, counted(db, "context-switches")[path], 0.05,
                    extra=5)
        assert not db.rows("""SELECT 1 FROM wait_histogram
                              WHERE max_ns < low_ns OR max_ns >= high_ns""")

    def test_holders_in_the_root_cgroup_are_named(self, scenario):  # noqa: F811
        threads = scenario("thread_time")
        db, path = threads.load(), threads.path("spinner")
        holders = dict(db.rows("""SELECT other_comm, sum(wait_ns) FROM waits
                                  WHERE cgroup = ? AND other_cgroup = '/' GROUP BY 1""", path))
        assert None not in holders and holders["act"] > counted(db)[path] / 4
        assert not db.rows("SELECT 1 FROM waits WHERE other_comm NOT NULL AND other_cgroup != '/'")


def test_a_waker_outside_the_selection_keeps_its_memory_to_itself(cgroup):
    reader, writer = (cgroup / "reader").create(), (cgroup / "writer").create()
    cgrec("-G", reader.path, "--off-cpu", "--", HANDOFFS, "pipe", reader.dir, writer.dir, 5, 20)
    db = load("perf.data")
    ((path, comm, stack_id),) = db.rows(f"""
        SELECT DISTINCT waker_cgroup, waker_comm, waker_stack_id FROM sleeps AS s
        WHERE {AWAITING} AND waker_cgroup = ?""", writer.path)
    assert (path, comm) == (writer.path, "handoffs") and "ksys_write" in symbols(db, stack_id)
    assert db.column("SELECT DISTINCT kind FROM stack_frames WHERE stack_id = ?",
                     stack_id) == ["kernel"]


def test_frames_of_varying_size_are_not_mistaken_for_each_other():
    """Both stacks have one depth and one ip, and the same return address at the top."""
    cgrec("--off-cpu", "--", HANDOFFS, "arrays", 60, 5000)
    assert load("perf.data").rows(f"""
        SELECT {ON_STACK.format("stack_id", "go_deeper")}, sum(count) FROM sleeps AS s
        WHERE {NAPPING} GROUP BY 1""") == [
        (0, 60), (1, 60)]


def test_a_stack_goes_on_beyond_pages_that_were_never_touched():
    """As below Node's event loop. The sleeps come too fast for a copy each, so it is learned."""
    cgrec("--off-cpu", "--", HANDOFFS, "buffer", 8000, 20)
    whole, total = load("perf.data").rows(f"""
        SELECT total(count * {ON_STACK.format("stack_id", "main")}), total(count)
        FROM sleeps AS s WHERE {NAPPING}""")[0]
    assert whole > total / 2 > 3000


def test_a_sleeper_whose_rules_came_late_is_read_again(cgroup):
    with recording("-G", cgroup.path, "--off-cpu", "--interval", 200,
                   "--duration", 60) as recorder:
        unwinder = unwinder_of(recorder)
        os.kill(unwinder, signal.SIGSTOP)
        with background(ACT, "enter", cgroup.dir, "nap", 600000) as sleeper:
            wait_for(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
            assert any("fell behind" in line for line in recorder.stderr)
            time.sleep(0.5)  # that may have been about a sample from just before the sleep
            with suppress(ProcessLookupError):  # on a slow machine it has been replaced by now
                os.kill(unwinder, signal.SIGCONT)
            time.sleep(1.3)
    db = load("perf.data")
    endings = db.column(f"""
        SELECT ending FROM sleeps AS s JOIN stacks USING (stack_id) WHERE {NAPPING}
        ORDER BY time_ns""")
    assert db.diagnostics()["stacks_behind"] and endings[-1] == "root"


def test_a_sleepers_stack_stays_out_of_the_file_and_the_database():
    secret = os.urandom(12).hex()
    cgrec("--off-cpu", "--", HANDOFFS, "callers", 10, 1000, 1000,
          env={**os.environ, "ON_THE_STACK": secret})
    assert slept(load("perf.data"), "long_sleeper")
    for name in "perf.data", "perf.db":
        assert secret.encode() not in Path(name).read_bytes()


def test_perf_reads_sleeps_and_waits_in_silence(cgroup):
    cgrec("--off-cpu", "--waits", "--interval", 50, "--", HANDOFFS, "pipe", cgroup.dir, cgroup.dir,
          3, 200)
    result = run("perf", "script", "-i", "perf.data")
    assert result.stderr == "" and "await_request" in result.stdout


def test_a_stall_across_rotations_is_one_sleep_of_its_whole_length(cgroup):
    reader, writer = (cgroup / "reader").create(), (cgroup / "writer").create()
    cgrec("-G", cgroup.path, "--off-cpu", "--rotate", 1, "--", HANDOFFS, "pipe", reader.dir,
          writer.dir, 1, 2300)
    db = load(*sorted(Path().glob("perf*.data*")))
    files, lengths, counts, longest, wakers = zip(*db.rows(f"""
        SELECT recording_id, sleep_ns, count, max_ns, waker_cgroup FROM sleeps AS s
        WHERE {AWAITING} ORDER BY sample_id"""))
    assert len(set(files)) >= 3 and sum(counts) == 1
    assert sum(lengths) == longest[-1] > 2 * SECOND and wakers[-1] == writer.path
    assert lengths[1] == db.value("SELECT duration_ns FROM recordings WHERE recording_id = ?",
                                  files[1])


def test_a_crowd_of_neighbours_is_one_row_and_no_time_is_lost(cgroup):
    """300 cgroups wake at once, and each waits for all before it: more pairs than BPF can hold.

    They run in real time, so that nothing else on the machine comes between them.
    """
    def run_delays():
        return {tenant.path: int(Path(f"/proc/{pid}/schedstat").read_text().split()[1])
                for tenant in tenants for pid in (tenant.dir / "cgroup.procs").read_text().split()}

    tenants = [(cgroup / f"tenant-{i}").create() for i in range(300)]
    freeze = cgroup.dir / "cgroup.freeze"
    start = """for dir in "$1"/tenant-*; do chrt -f 1 "$0" enter "$dir" spin 2 nap 600000 & done
        wait"""
    thaw = """echo 0 >"$0/cgroup.freeze"
        threads=$(sed 's,.*,/proc/&/stat,' "$0"/*/cgroup.procs)
        while grep -q ') R' $threads; do sleep 0.1; done"""
    freeze.write_text("1")
    with background("taskset", "-c", 1, "sh", "-c", start, ACT, cgroup.dir,
                    process_group=0) as crowd:
        try:
            wait_for(lambda: len(run_delays()) == len(tenants))
            wait_for(lambda: "frozen 1" in (cgroup.dir / "cgroup.events").read_text())
            before = run_delays()
            cgrec("-G", cgroup.path, "-C", 1, "-F", 1, "--waits", "--interval", 600000, "--",
                  "taskset", "-c", 0, "sh", "-c", thaw, cgroup.dir)
            delays = {path: ns - before[path] for path, ns in run_delays().items()}
        finally:
            os.killpg(crowd.pid, signal.SIGKILL)
    db = load("perf.data")
    assert "waits_neighbours_dropped" in db.diagnostics()
    assert "waits_map_full" not in db.diagnostics()
    assert db.value("SELECT count(*) FROM waits") <= 12 * len(tenants)
    assert dict(db.rows("SELECT cgroup, sum(wait_ns) FROM waits GROUP BY 1")) == pytest.approx(
        delays, rel=0.02, abs=5 * MS)
    assert db.value("SELECT count(other_cgroup) FROM waits") > 8, "the first to run had few rivals"
