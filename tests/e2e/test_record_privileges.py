"""docs/privileges.md, row by row: cgrec as a user who has only some capabilities."""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.programs import CGREC, ROOT, load, run
from support.recording import ACT, WITH_TRACEFS, background, perf, share_in, wait_for, while_it_runs
from support.units import unit_arguments, unit_setting

pytestmark = pytest.mark.privileged
NOBODY, STRANGER = 65534, 65533
CAPABILITIES = unit_setting("cgrec", "CapabilityBoundingSet")


def kernel_setting(name):
    return int(Path("/proc/sys/kernel", name).read_text())


def as_user(uid, capabilities=""):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities.split())])
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups",
            f"--inh-caps={granted}", f"--ambient-caps={granted}"]


@pytest.fixture(autouse=True)
def public_folder(scratch_directory, monkeypatch):
    """Other users may be shut out of the checkout and of pytest's folders."""
    if kernel_setting("perf_event_paranoid") != 2:
        pytest.skip("the table is for kernel.perf_event_paranoid = 2")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(CGREC, folder)
        shutil.copy(ACT, folder)
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HOME", folder)
        yield


def record(capabilities, *options, prefix=(), status=0):
    """As in command_line(), the stacks of the whole host are not copied."""
    graph = ["--call-graph", "fp"] if {"-a", "/"} & set(options) else []
    return run(*prefix, *as_user(NOBODY, capabilities), "./cgrec", "-e", "cpu-clock", *graph,
               *options, status=status).stderr


@pytest.fixture
def stranger(cgroup):
    """Another user's busy process. Only it can see its program, which is mapped like a library."""
    loader = re.search(r"^\s*(/\S*/ld-\S+)", run("ldd", "act").stdout, re.M)[1]
    Path("private").mkdir()
    script = f'mount -t tmpfs none private; install -m 700 -o {STRANGER} act private; exec "$@"'
    with background(*cgroup.command("unshare", "-m", "sh", "-c", script, "-", *as_user(STRANGER),
                                    loader, "private/act", "ready", "up", "spin", 60000)) as busy:
        wait_for(Path("up").exists)
        yield busy


def test_ones_own_command_needs_nothing_not_even_locked_memory():
    messages = record("", "./act", "spin", 200, prefix=["prlimit", "--memlock=0"])
    db = load("perf.data")

    assert "leaving out the kernel" in messages and "going on without counts" in messages
    assert db.column("SELECT DISTINCT event FROM samples") == ["cpu-clock:u"]
    assert db.value("SELECT avg(symbol IS 'spin') FROM samples") > 0.5


@pytest.mark.parametrize("limit_kib, options", [(64, "-a"), (1100, "-a --off-cpu")])
def test_a_low_lock_limit_is_enough(limit_kib, options):
    messages = record("perfmon bpf", *options.split(), "./act", "spin", 200,
                      prefix=["prlimit", f"--memlock={limit_kib << 10}"])

    assert "raise -m" not in messages
    assert load("perf.data").value("SELECT count(*) FROM samples WHERE comm = 'act'") > 0


@pytest.mark.parametrize("others, needed, options", [
    ("", "perfmon", "-a"),
    ("", "perfmon", "-G /"),
    ("perfmon", "bpf", "-a --off-cpu"),
    ("perfmon", "bpf", "-a --waits"),
    ("perfmon", "dac_read_search", "-e sched:sched_switch"),
    ("perfmon", "ipc_lock", "-a -m 16M"),
])
def test_a_refusal_names_the_capability_that_ends_it(others, needed, options):
    words, prefix = [*options.split(), "true"], [*WITH_TRACEFS, "prlimit", "--memlock=8388608"]

    assert f"CAP_{needed.upper()}" in record(others, *words, prefix=prefix, status=1)
    record(f"{others} {needed}", *words, prefix=prefix)
    assert load("perf.data").value("SELECT complete FROM recordings")


def test_a_strangers_process_takes_either_of_two(cgroup, stranger):
    words = ["-p", stranger.pid, *while_it_runs(cgroup)]

    assert "CAP_PERFMON" in record("", *words, status=1)
    for capability in ("perfmon", "sys_ptrace"):
        record(capability, *words)
        assert load("perf.data").column("SELECT DISTINCT pid FROM samples") == [stranger.pid]


@pytest.mark.parametrize("capabilities, method", [("perfmon", "perf"), ("perfmon bpf", "bpf")])
def test_counts_and_removal_times_take_bpf(cgroup, capabilities, method):
    os.chown(cgroup.dir, NOBODY, NOBODY)
    messages = record(capabilities, "-a", "sh", "-c", 'mkdir "$0"; rmdir "$0"', cgroup.dir / "job")
    db = load("perf.data")

    assert db.column("SELECT DISTINCT method FROM counts") == [method]
    assert ("CAP_BPF" in messages) == (method == "perf")
    assert db.rows("SELECT created_ns > 0, removed_ns NOT NULL FROM cgroups WHERE path = ?",
                   f"{cgroup.path}/job") == [(True, method == "bpf")]


@pytest.mark.parametrize("granted", ["", "syslog"])
def test_the_kernels_addresses_take_syslog(granted):
    messages = record(f"perfmon {granted}", "./act", "fault", 20000)
    described = "[kernel.kallsyms]_text" in perf("script", "--show-mmap-events", "-F", "comm", "-G")

    assert described == ("CAP_SYSLOG" not in messages) == bool(granted)


@pytest.mark.parametrize("granted, deleted, is_kept", [
    ("sys_ptrace", False, False),
    ("dac_read_search", False, False),
    ("sys_ptrace dac_read_search", False, True),
    ("sys_ptrace dac_read_search", True, False),
    ("sys_ptrace dac_read_search checkpoint_restore", True, True),
])
def test_keeping_a_strangers_program(cgroup, stranger, granted, deleted, is_kept):
    if deleted:
        os.unlink(f"/proc/{stranger.pid}/cwd/private/act")
    messages = record(f"perfmon {granted}", "-G", cgroup.path, *while_it_runs(cgroup))
    stranger.kill()
    os.unlink("act")

    assert (share_in(load("perf.data"), "spin", cgroup.path) > 0.5) == is_kept
    assert ("was not kept" not in messages) == is_kept


@pytest.mark.parametrize("granted, niceness", [("", 0), ("sys_nice", -20)])
def test_the_priority_takes_sys_nice(granted, niceness):
    record(f"perfmon {granted}", "sh", "-c", "cut -d' ' -f19 /proc/$PPID/stat > seen",
           prefix=["prlimit", "--nice=0", "nice", "-n", -os.nice(0)])

    assert int(Path("seen").read_text()) == niceness


def test_the_units_command_works_with_the_units_capabilities(cgroup, stranger):
    """CAP_SYS_ADMIN is there only for a higher perf_event_paranoid."""
    names = [name.removeprefix("CAP_").lower() for name in CAPABILITIES if name != "CAP_SYS_ADMIN"]
    run("setpriv", "--no-new-privs", "--bounding-set=-all,+" + ",+".join(names), CGREC,
        *unit_arguments("cgrec", "."), "-F", 999, *while_it_runs(cgroup))
    stranger.kill()
    os.unlink("act")
    db = load(*Path().glob("perf.data.*"))

    assert db.column("SELECT DISTINCT method FROM counts") == ["bpf"]
    assert share_in(db, "spin", cgroup.path) > 0.5
    assert db.value("SELECT count(symbol) FROM samples WHERE ip < 0") > 0


def test_the_table_has_every_capability_of_the_unit():
    table = (ROOT / "docs/privileges.md").read_text().split("## cgrec's capabilities")[1]

    assert set(CAPABILITIES) <= set(re.findall(r"CAP_\w+", table))
