"""Running cgrec beside a test, and asking perf what a recording holds."""
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from support.programs import CGREC, WORKLOADS, command_line, run

ACT = WORKLOADS / "act"
# perf would mount tracefs by itself, for everyone.
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                'mountpoint -q "$0" || mount -t tracefs nodev "$0" && exec "$@"',
                "/sys/kernel/tracing"]


def alone_on(cpu):
    """A prefix that keeps a command CPU-bound on a busy machine."""
    return ["taskset", "-c", cpu, "nice", "-n", -15]


def while_it_runs(cgroup):
    """A command that ends once the cgroup has had another 200 ms, however busy the machine is."""
    script = """read -r _ start < "$0"
        while read -r _ now < "$0" && [ $((now - start)) -lt 200000 ]; do sleep 0.05; done"""
    return ["--", "sh", "-c", script, cgroup.dir / "cpu.stat"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


@contextmanager
def background(*words, **options):
    with subprocess.Popen(command_line(words), stdin=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def watch_output():
    """Returns a function: whether there is a perf.data other than the one that is there now."""
    def inode():
        with suppress(FileNotFoundError):
            return Path("perf.data").stat().st_ino

    before = inode()
    return lambda: inode() not in (None, before)


@contextmanager
def recording(*options, prefix=(), ready=None):
    """cgrec writes perf.data while the block runs, and is then interrupted unless it has ended."""
    ready = ready or watch_output()
    with background(*prefix, CGREC, *options) as process:
        wait_for(lambda: ready() or process.poll() is not None)
        yield process
        if process.poll() is None:
            process.terminate()
        process.messages = process.communicate(timeout=60)[1]
        assert process.returncode in (0, -9), process.messages


def perf(command, *options, file="perf.data", prefix=()):
    """perf's output, for a file that it reads without a word of complaint."""
    with open(file, "rb") as source:
        is_pipe = source.read(16)[8] == 16
    with open(file, "rb") as source:
        result = run(*prefix, "perf", command, "-f", "-i", "-" if is_pipe else file, *options,
                     stdin=source)
    assert result.stderr == ""
    return result.stdout


def perf_samples_by_cgroup(file="perf.data"):
    report = perf("report", "--stdio", "-q", "-g", "none", "--no-children", "-t", "\t", "-F",
                  "sample,cgroup", file=file)
    samples = Counter()
    for count, path in re.findall(r"^ *(\d+) *\t(.*?) *$", report, flags=re.M):
        samples[path] += int(count)
    return dict(samples)


def samples_by_cgroup(db):
    return dict(db.rows("""SELECT recorded_path, count(*) FROM samples JOIN cgroups
                           USING (cgroup_key) GROUP BY 1"""))


def share_in(db, function, cgroup_path):
    """How much of the matching cgroups' samples has that function on the stack."""
    return db.value("""
        SELECT avg(EXISTS (SELECT 1 FROM stack_frames AS f
                           WHERE f.stack_id = s.stack_id AND f.symbol GLOB ?))
        FROM samples AS s WHERE cgroup GLOB ?""", function, cgroup_path)
