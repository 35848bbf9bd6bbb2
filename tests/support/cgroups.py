"""Real cgroups for tests, found and measured without the code under test."""
import errno
import os
import time
from pathlib import Path


def perf_event_mount():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    v1 = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3].split(",")]
    return Path((v1 or [m[1] for m in mounts if m[2] == "cgroup2"])[0])


class Cgroup:
    def __init__(self, mount, path):
        self.mount = mount
        self.path = path
        self.dir = mount / path.lstrip("/")

    def __truediv__(self, name):
        return Cgroup(self.mount, f"{self.path}/{name}")

    def create(self):
        self.dir.mkdir(parents=True)
        return self

    @property
    def id(self):
        return self.dir.stat().st_ino

    def command(self, *words):
        """A command line that moves itself into this cgroup first."""
        return ["sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', self.dir, *words]

    def usage_ns(self):
        stat = dict(line.split() for line in (self.dir / "cpu.stat").read_text().splitlines())
        return int(stat["usage_usec"]) * 1000

    def remove(self):
        deadline = time.monotonic() + 10
        for directory, _, _ in os.walk(self.dir, topdown=False):
            while os.path.exists(directory):
                try:
                    os.rmdir(directory)
                except OSError as error:
                    if error.errno != errno.EBUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)
