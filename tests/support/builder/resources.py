"""The notes about resources and deaths, for a Recording. See docs/format.md."""
from .perfdata import SECOND, START

RESOURCES, IO, OOM_KILLS, EXITS = 30, 31, 32, 33
ABSENT = 2**64 - 1
MIB = 2**20
FIGURES = """current max high swap anon file pgscan pgsteal refault_anon refault_file pgmajfault
             high_events max_events oom_events oom_kills
             cpu_some cpu_full memory_some memory_full io_some io_full""".split()


def comm_words(comm):
    data = comm.encode().ljust(16, b"\0")
    return int.from_bytes(data[:8], "little"), int.from_bytes(data[8:], "little")


def memory(r, cgroup, start=0, end=SECOND, **figures):
    row = [figures.pop(name, ABSENT) for name in FIGURES]
    assert not figures
    r.rows(RESOURCES, [(cgroup, *row)], start, end)


def io(r, cgroup, start=0, end=SECOND, device=(8, 0), read=0, written=0):
    r.rows(IO, [(cgroup, *device, read, written, read // 4096, written // 4096)], start, end)


def oom_kill(r, cgroup, at, comm, pid=100, limit_cgroup=0, limit=0, used=0):
    r.rows(OOM_KILLS, [(cgroup, START + at, pid, *comm_words(comm), limit_cgroup, limit, used)],
           at - 1, at + 1)


def main_exit(r, cgroup, at, comm, status=0, signal=0, oom_killed=False):
    r.rows(EXITS, [(cgroup, START + at, *comm_words(comm), status << 8 | signal, oom_killed)],
           at - 1, at + 1)
