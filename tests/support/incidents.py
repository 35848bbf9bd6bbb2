"""Made-up recordings for `report why`, with named kernel frames and wakers."""
from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.builder.recording import Waker

ROOT, POD, VICTIM, OTHER, THIRD = 1, 2, 3, 4, 5
PATHS = {ROOT: "/", POD: "/pod", VICTIM: "/pod/victim", OTHER: "/other", THIRD: "/third"}


class Incident(Recording):
    """Ten seconds, in which the victim runs for `running`."""

    def __init__(self, running=100 * MS, **host):
        super().__init__(duration=10 * SECOND, **host)
        self.cpu_clock = self.event("cpu-clock")
        self.event("offcpu-time")
        self.kernel_functions = {}
        self.threads = 1000
        for id, path in PATHS.items():
            self.cgroup(id, path, synthesized=True)
        self.counts("cpu-clock", {VICTIM: running}, end=10 * SECOND)

    def kernel(self, name):
        """An address in the kernel function of that name."""
        if name not in self.kernel_functions:
            start = KERNEL_TEXT + 0x4000000 + 0x100 * len(self.kernel_functions)
            self.kernel_functions[name] = start
            self.ksymbol(start, 0x100, name, synthesized=True)
        return self.kernel_functions[name] + 0x10

    def blocked(self, seconds, kernel, function, count=100, by=None, cgroup=VICTIM):
        """Sleeps in these kernel functions. `by` is the waker's cgroup and function."""
        self.threads += 1
        waker = by and Waker(by[0], "waker", 900, [by[1], "main"])
        self.sleep(0, 9 * SECOND, period=int(seconds * SECOND), count=count, cgroup=cgroup,
                   longest=int(seconds * SECOND) // count, waker=waker, pid=self.threads,
                   stack=[*map(self.kernel, kernel.split()), function, "main"])
