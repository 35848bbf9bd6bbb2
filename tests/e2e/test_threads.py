"""A sample gets the name and the maps that its thread had at that moment."""
import random

from support.builder import KERNEL_TEXT, PerfData, Type
from support.programs import load


def seen(p, columns="comm, dso"):
    return load(p.write()).rows(f"SELECT {columns} FROM samples ORDER BY sample_id")


def shell():
    p = PerfData()
    p.comm(100, "shell", synthesized=True)
    p.mmap(100, 0x1000, 0x1000, "/bin/shell", synthesized=True)
    return p


def test_a_child_gets_a_copy_of_the_maps():
    p = shell()
    p.fork(200, 100)
    p.mmap(100, 0x1000, 0x1000, "/parent-only")
    p.mmap(200, 0x5000, 0x1000, "/child-only")
    for pid in 100, 200:
        p.sample(pid=pid, stack=[0x1000])
        p.sample(pid=pid, stack=[0x5000])

    assert seen(p) == [("shell", "/parent-only"), ("shell", None),
                       ("shell", "/bin/shell"), ("shell", "/child-only")]


def test_threads_share_maps_but_not_names():
    p = shell()
    p.fork(100, 100, tid=101)
    p.sample(tid=101)
    p.comm(100, "worker", tid=101)
    p.fork(100, 100, tid=102, parent_tid=101)
    p.mmap(100, 0x1000, 0x1000, "/plugin")
    for tid in 100, 101, 102:
        p.sample(tid=tid)

    assert seen(p) == [("shell", "/bin/shell"), ("shell", "/plugin"), ("worker", "/plugin"),
                       ("worker", "/plugin")]


def test_an_exec_ends_the_old_maps_and_a_rename_does_not():
    p = shell()
    p.comm(100, "renamed")
    p.sample()
    p.comm(100, "app", exec=True)
    p.mmap(100, 0x5000, 0x1000, "/bin/app")
    p.sample(stack=[0x5000])
    p.sample(stack=[0x1000])

    assert seen(p) == [("renamed", "/bin/shell"), ("app", "/bin/app"), ("app", None)]


def test_a_process_that_already_ran_inherits_no_maps():
    p = shell()
    p.fork(200, 100, synthesized=True)
    p.comm(200, "daemon", synthesized=True)
    p.sample(pid=200, at=5)

    assert seen(p) == [("daemon", None)]


def test_a_reused_pid_starts_afresh():
    p = shell()
    p.comm(300, "cron")
    p.mmap(300, 0x5000, 0x1000, "/bin/cron")
    p.sample()
    p.exit(100)
    p.sample()
    p.fork(100, 300)
    p.sample()
    p.sample(stack=[0x5000])

    assert seen(p) == [("shell", "/bin/shell"), ("shell", "/bin/shell"), ("cron", None),
                       ("cron", "/bin/cron")]


def test_a_tid_reused_by_another_process_whose_fork_was_lost():
    p = shell()
    p.fork(100, 100, tid=101)
    p.sample(tid=101)
    p.sample(pid=400, tid=101)

    assert seen(p, "pid, comm, dso") == [(100, "shell", "/bin/shell"), (400, None, None)]


def test_records_take_effect_by_time_not_by_place_in_the_file():
    p = shell()
    p.sample(at=10)
    p.sample(at=30)
    p.comm(100, "later", at=20)
    p.mmap(100, 0x1000, 0x1000, "/later", at=20)

    assert seen(p) == [("shell", "/bin/shell"), ("later", "/later")]


def test_a_listing_of_maps_that_timed_out_is_mentioned():
    p = shell()
    p.side_band(Type.MMAP, p.encoder.u64(0, 0x5000, 0x1000, 0) + b"/lib\0\0\0\0", 1 << 12 | 2)

    assert load(p.write()).diagnostics()["maps_timed_out"] == 1


def test_idle_and_reaped_tasks():
    p = shell()
    p.sample(pid=0, stack=[KERNEL_TEXT])
    p.sample(pid=-1, stack=[KERNEL_TEXT])

    assert seen(p, "is_idle, cgroup_id") == [(1, 1), (0, 1)]


def test_a_new_map_replaces_the_parts_that_it_overlaps():
    rng, page = random.Random(1), 0x1000
    p = PerfData()
    pages, expected = {100: {}}, []
    for n in range(400):
        pid = rng.choice(list(pages))
        if n % 50 == 49:
            p.fork(1000 + n, pid)
            pages[1000 + n] = dict(pages[pid])
        first, count, offset = rng.randrange(1, 100), rng.randrange(1, 12), rng.randrange(50)
        p.mmap(pid, first * page, count * page, f"/lib{n}", offset * page, old=n % 3 == 0)
        pages[pid].update({first + i: (f"/lib{n}", (offset + i) * page) for i in range(count)})
        for _ in range(5):
            pid, number = rng.choice(list(pages)), rng.randrange(1, 112)
            within = rng.choice([0, page - 1])
            p.sample(pid=pid, stack=[number * page + within])
            dso, offset = pages[pid].get(number, (None, number * page))
            expected.append((dso, offset + within))

    assert expected == load(p.write()).rows("""
        SELECT f.dso, f."offset" FROM samples JOIN stack_frames AS f USING (stack_id)
        ORDER BY sample_id""")
