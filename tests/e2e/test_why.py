"""`report why`, `resources` and `lifetimes` on made-up recordings, whose every row is known."""
import os
from pathlib import Path

import pytest

from e2e.test_reports import steps
from support.builder import MS, SECOND, Recording
from support.builder.resources import MIB, io, main_exit, memory, oom_kill
from support.incidents import OTHER, POD, ROOT, THIRD, VICTIM, Incident
from support.programs import TESTDATA, cganalyze, load
from support.reports import report

FILE_LOCK = "locks_lock_inode_wait"
FSYNC, READ = "io_schedule vfs_fsync", "io_schedule filemap_read"


def why(r, columns, *words):
    load(r.write())
    return report("why", *(words or ["--cgroup", "/pod/victim"]), columns=columns)


def test_what_hurts_comes_first_and_idle_waiting_last():
    r = Incident(running=2 * SECOND)
    r.blocked(90, "ep_poll", "await_work", by=(VICTIM, "submit"))
    r.blocked(1, FILE_LOCK, "save", count=4, by=(OTHER, "compact"))
    r.blocked(6.9, "unheard_of", "mystery")
    r.wait(VICTIM, "neighbour", 100 * MS, other=THIRD)
    r.wait_lengths(VICTIM, [30 * MS, 70 * MS])
    assert why(r, "state reason time_ns percent count max_ns culprit symbol idle") == [
        ("blocked", "lock", SECOND, 1, 4, 250 * MS, "/other: compact", "save", 0),
        ("running", "cpu", 2 * SECOND, 2, None, None, None, None, 0),
        ("blocked", "other", 6900 * MS, 6.9, 100, 69 * MS, None, "mystery", 0),
        ("waiting", "neighbour", 100 * MS, 0.1, 2, 70 * MS, "/third", None, 0),
        ("blocked", "poll", 90 * SECOND, 90, 100, 900 * MS, None, "await_work", 1)]
    assert cganalyze("report", "why").stdout.splitlines()[-1].startswith("idle")


def test_cgroups_are_ranked_by_their_suffering():
    r = Incident(running=9 * SECOND)
    r.wait(OTHER, "quota", 2 * SECOND)
    r.wait(THIRD, "neighbour", 1500 * MS, other=ROOT, comm="kswapd0")
    r.blocked(1, FSYNC, "commit", cgroup=THIRD)
    r.blocked(500, "ep_poll", "await_work")
    assert why(r, "label reason culprit", "--limit", 4) == [
        ("/third", "neighbour", "/: kswapd0"), ("/third", "disk", None), ("/other", "quota", None),
        ("/pod/victim", "cpu", None)]


@pytest.mark.parametrize("holder_waits, culprit", [(0, "audit"), (0.5, "post")])
def test_the_holder_of_a_lock_is_told_from_those_that_queue_with_each_other(holder_waits, culprit):
    r = Incident()
    r.blocked(0.5, FILE_LOCK, "post", by=(VICTIM, "audit"))
    r.blocked(8, FILE_LOCK, "post", by=(VICTIM, "post"))
    if holder_waits:
        r.blocked(holder_waits, FILE_LOCK, "audit", by=(VICTIM, "post"))
    assert why(r, "culprit symbol")[0] == (f"/pod/victim: {culprit}", "post")


@pytest.mark.parametrize("count, writer, first", [
    (1, OTHER, "cpu"), (100, VICTIM, "cpu"), (100, OTHER, "network")])
def test_a_reader_is_idle_if_it_is_never_woken_or_its_own_cgroup_writes(count, writer, first):
    r = Incident()
    r.blocked(9, "sk_wait_data", "receive", count=count, by=(writer, "send"))
    assert why(r, "reason")[0] == (first,)


def test_the_waits_for_many_neighbours_add_up_and_the_worst_is_named():
    r = Incident()
    for id in range(10, 20):
        r.cgroup(id, f"/job{id}")
        r.wait(VICTIM, "neighbour", (100 + (id == 13)) * MS, other=id)
    assert why(r, "time_ns culprit")[0] == (1001 * MS, "/job13")


def test_a_quota_may_be_an_ancestors():
    r = Incident()
    r.wait(VICTIM, "quota", SECOND)
    r.throttling(VICTIM, quota=200 * MS)
    r.throttling(POD, quota=50 * MS, throttled_ns=SECOND)
    assert why(r, "culprit culprit_cgroup")[0] == ("quota 0.5 CPUs of /pod", "/pod")


@pytest.mark.parametrize("others, culprit", [(80, "/other (inferred)"), (0, None)])
def test_the_culprit_of_a_disk_is_its_heaviest_other_user(others, culprit):
    r = Incident()
    r.blocked(5, FSYNC, "commit", by=(ROOT, "journal"))
    for cgroup, written in (VICTIM, 1), (POD, 1), (OTHER, others), (ROOT, others + 4):
        io(r, cgroup, written=written * MIB)
    for cgroup in THIRD, ROOT:
        io(r, cgroup, device=(8, 16), written=900 * MIB)
    assert why(r, "reason culprit inferred")[0] == ("disk", culprit, bool(culprit))


@pytest.mark.parametrize("refaults, first", [
    (20_000, ("memory", "memory limit 16 MiB of /pod (inferred)")), (10, ("disk", None))])
def test_reading_what_a_limit_evicted_is_blamed_on_the_limit(refaults, first):
    r = Incident()
    r.blocked(5, READ, "search")
    memory(r, VICTIM, current=16 * MIB, max=64 * MIB, max_events=0, refault_file=refaults)
    memory(r, POD, current=16 * MIB, max=16 * MIB, max_events=300, refault_file=refaults)
    for cgroup in VICTIM, POD:
        io(r, cgroup, read=100 * MIB)
    assert why(r, "reason culprit")[0] == first


def test_reclaim_on_the_cpu_is_apart_from_other_running():
    r = Incident(running=4 * SECOND)
    r.sample(cgroup=VICTIM, repeat=3, period=MS, stack=["search"])
    r.sample(cgroup=VICTIM, period=MS, stack=[r.kernel("try_to_free_mem_cgroup_pages"), "search"])
    memory(r, VICTIM, current=16 * MIB, high=16 * MIB, high_events=5, max_events=0)
    assert why(r, "state reason time_ns culprit symbol") == [
        ("running", "memory", SECOND, "memory limit 16 MiB of /pod/victim", "search"),
        ("running", "cpu", 3 * SECOND, None, "search")]


@pytest.mark.parametrize("scale", [1, 500])
def test_time_in_the_kernel_counts_for_the_function_that_called_it(scale):
    r = Incident()
    for _ in range(4):
        r.sample(cgroup=VICTIM, repeat=2 * scale, stack=["parse", "main"])
        r.sample(cgroup=OTHER, repeat=9 * scale, stack=[r.kernel("copy_page"), "stranger"])
        for name in "copy_page", "clear_page", "do_fault":
            r.sample(cgroup=VICTIM, repeat=scale, stack=[r.kernel(name), "load_index", "main"])
    assert why(r, "symbol") == [("load_index",)]


@pytest.mark.parametrize("function, detail", [
    ("<std::sys::sync::mutex::futex::Mutex>::lock_contended", "mutex"),
    ("std::sys::unix::locks::futex_mutex::Mutex::lock_contended", "mutex"),
    ("<std::thread::thread::Thread>::park", "parked thread"),
    ("std::thread::park", "parked thread"),
    ("std::__atomic_futex_unsigned_base::_M_futex_wait_until", "future")])
def test_the_waits_of_rust_and_cxx_are_known_in_each_spelling(function, detail):
    assert load(Incident().write()).value("""
        SELECT detail FROM sleep_reasons
        WHERE kind = 'native' AND glob(function, ?) AND file = '*' ORDER BY rule LIMIT 1""",
                                          function) == detail


def test_whoever_kills_a_waiter_is_not_the_holder():
    r = Incident()
    r.blocked(5, FILE_LOCK, "save", by=(OTHER, r.kernel("complete_signal")))
    assert why(r, "reason culprit")[0] == ("lock", None)


def test_a_limit_cuts_rows_off_and_changes_none():
    crowded(20)
    rows = report("why", "-d", "20.db")
    assert len(rows) > 100 and report("why", "-d", "20.db", "--limit", 30) == rows[:30]


def test_a_narrow_table_has_the_culprit_under_its_row():
    r = Incident()
    r.blocked(1, FILE_LOCK, "save_the_order", by=(OTHER, "compact_all_the_orders"))
    load(r.write())
    wide, narrow = (cganalyze("report", "why", env={**os.environ, "COLUMNS": columns}).stdout
                    for columns in ("120", "70"))
    assert "save_the_order  /other: compact_all_the_orders\n" in wide
    assert "save_the_order\n    culprit: /other: compact_all_the_orders\n" in narrow


def test_what_was_not_recorded_is_named_with_its_flag():
    load(TESTDATA / "node.data")
    said = cganalyze("report", "why").stderr
    assert all(flag in said for flag in ("--off-cpu", "--waits", "--resources", "--why"))
    r = Incident()
    r.wait(VICTIM, "self", MS)
    load(r.write())
    said = cganalyze("report", "why").stderr
    assert "--resources" in said and "--waits" not in said and "--off-cpu" not in said


def two_seconds(**host):
    r = Incident(**host)
    for second, used in enumerate([30 * MIB, 20 * MIB]):
        interval = {"start": second * SECOND, "end": (second + 1) * SECOND}
        for cgroup in VICTIM, POD:
            memory(r, cgroup, current=used, max=40 * MIB, max_events=4, io_some=1000, **interval)
        io(r, VICTIM, written=MIB, **interval)
    return r


def test_resources_are_levels_or_growth_and_absent_is_not_zero():
    db = load(two_seconds().write())
    assert db.rows("""SELECT name, device, value FROM resources
                      WHERE cgroup = '/pod/victim' AND start_ns = 0 ORDER BY name""") == [
        ("io.pressure.some", None, 1000), ("io.stat.rbytes", "8:0", 0), ("io.stat.rios", "8:0", 0),
        ("io.stat.wbytes", "8:0", MIB), ("io.stat.wios", "8:0", 256),
        ("memory.current", None, 30 * MIB), ("memory.events.max", None, 4),
        ("memory.max", None, 40 * MIB)]
    words = "resources", "--cgroup", "/pod/victim"
    columns = ("memory_bytes peak_bytes limit_percent limit_hits refaults written_bytes "
               "io_pressure_ns")
    assert report(*words, columns=columns) == [(20 * MIB, 30 * MIB, 50, 8, None, 2 * MIB, 2 * MS)]
    assert report(*words, "--to", 0.5, columns=columns) == [
        (30 * MIB, 30 * MIB, 75, 2, None, MIB // 2, MS // 2)]
    assert "20.0 MiB" in cganalyze("report", *words).stdout


def test_two_recordings_of_one_time_count_resources_once():
    again = two_seconds()
    again.host["command"] += " again"
    load(two_seconds().write(), again.write("again.data"))
    assert report("resources", columns="limit_hits") == [(8,), (8,)]


def test_lifetimes_tell_how_each_main_process_ended():
    r = two_seconds()
    main_exit(r, OTHER, 3 * SECOND, "job", status=3)
    main_exit(r, THIRD, 4 * SECOND, "web", signal=15)
    oom_kill(r, VICTIM, 5 * SECOND, "cache", limit_cgroup=POD, limit=40 * MIB, used=39 * MIB)
    main_exit(r, VICTIM, 6 * SECOND, "cache", signal=9, oom_killed=True)
    db = load(r.write())
    assert report("lifetimes", columns="label comm ending oom_kills memory_bytes") == [
        ("/other", "job", "exit 3", 0, None), ("/third", "web", "signal 15", 0, None),
        ("/pod/victim", "cache", "OOM kill", 1, 39 * MIB)]
    assert report("lifetimes", "--from", 3.5, "--to", 4.5, columns="label") == [("/third",)]
    assert db.rows("SELECT time_ns, pid, comm, cgroup, limit_cgroup FROM oom_kills") == [
        (5 * SECOND, 100, "cache", "/pod/victim", "/pod")]
    assert report("why", columns="label reason detail time_ns count culprit culprit_cgroup")[0] == (
        "/pod/victim", "memory", "OOM kill of cache", 0, 1, "memory limit 40 MiB of /pod", "/pod")


def test_the_memory_of_an_ended_cgroup_is_from_before_its_end():
    r = two_seconds()
    main_exit(r, VICTIM, 1500 * MS, "cache", status=1)
    load(r.write())
    assert report("lifetimes", columns="memory_bytes") == [(30 * MIB,)]


def test_the_memory_last_seen_is_the_latest_in_any_order_of_loading():
    files = []
    for minute, used in (1, 7 * MIB), (0, 9 * MIB):
        r = Recording(duration=SECOND, unix_ns=(1_700_000_000 + 60 * minute) * SECOND)
        r.cgroup(VICTIM, "/victim")
        memory(r, VICTIM, current=used)
        files.append(r.write(f"{minute}.data"))
    load(files[0])
    load("--append", files[1])
    assert report("resources", columns="memory_bytes") == [(7 * MIB,)]


def crowded(cgroups):
    r = Incident()
    ids = range(10, 10 + cgroups)
    for id in ids:
        r.cgroup(id, f"/pod/job{id}")
        r.sample(cgroup=id, pid=id, stack=[f"f{id}", r.kernel("shrink_node")])
        r.blocked(1, FILE_LOCK, f"save{id}", by=(id - 1, f"hold{id}"), cgroup=id)
        r.blocked(1, FSYNC, f"commit{id}", cgroup=id)
        r.wait(id, "quota", SECOND)
        r.wait(id, "neighbour", SECOND, other=id - 1)
        r.wait_lengths(id, [MS])
        r.throttling(id, throttled_ns=SECOND)
        memory(r, id, current=MIB, max=MIB, max_events=1, refault_file=1)
        io(r, id, read=id * MIB)
        oom_kill(r, id, SECOND, "job")
        main_exit(r, id, SECOND, "job", signal=9, oom_killed=True)
        r.lifetime(id, removed=2 * SECOND)
    r.counts("cpu-clock", dict.fromkeys(ids, SECOND))
    return load(r.write(), db=f"{cgroups}.db")


@pytest.mark.slow
def test_costs_grow_linearly_with_the_cgroups():
    small, large = crowded(60), crowded(600)
    for name in "why", "resources", "lifetimes":
        sql = cganalyze("report", name, "--show-sql", "-d", small.path).stdout
        assert steps(large, sql) <= 11 * steps(small, sql), name


def test_running_time_is_sampled_where_it_was_not_counted():
    counted, sampled = Incident(running=SECOND), Recording(unix_ns=1_700_000_500 * SECOND)
    counted.sample(counted.cpu_clock, cgroup=VICTIM, period=SECOND)
    sampled.sample(sampled.event("cpu-clock"), cgroup=VICTIM, period=3 * SECOND)
    load(counted.write("counted"), sampled.write("sampled"))
    assert report("why", columns="state time_ns") == [("running", 4 * SECOND)]


def test_a_clock_is_used_whichever_event_comes_first():
    r = Recording()
    faults, clock = r.event("page-faults"), r.event("cpu-clock")
    r.cgroup(VICTIM, "/pod/victim", synthesized=True)
    r.sample(faults, cgroup=VICTIM, stack=["allocate"])
    r.sample(clock, cgroup=VICTIM, stack=["work"], period=SECOND)
    assert why(r, "state time_ns symbol") == [("running", SECOND, "work")]


def test_frames_choose_the_function():
    r = Incident()
    r.sample(r.cpu_clock, cgroup=VICTIM, stack=[r.kernel("copy_page"), "compress", "main"])
    r.blocked(1, FILE_LOCK, "save")
    assert why(r, "symbol") == [("save",), ("compress",)]
    assert report("why", "--frames", "kernel", columns="symbol") == [(FILE_LOCK,), ("copy_page",)]


def test_the_live_view_leaves_out_the_same_idle_time():
    r = Incident()
    r.blocked(9, "sk_wait_data", "await_request", count=1, by=(OTHER, "send"))
    r.blocked(2, "sk_wait_data", "await_reply", by=(OTHER, "send"))
    assert {("await_reply", 0), ("await_request", 1)} < set(why(r, "symbol idle"))
    Path("live.sql").write_text("SELECT sum(value) AS ns FROM live_figures WHERE figure = 2")
    assert report("live.sql", columns="ns") == [(2 * SECOND,)]
