"""Runs a shell script on another kernel, under QEMU's emulation, and brings back its files.

    PYTHONPATH=tests python3 -m kernels.guest 6.1 script.sh results/ --packages redis-server

The script runs as root under `sh -eu`, in an empty folder in memory. Its PATH has cgrec, cganalyze,
the workloads, the programs of the packages that were asked for, and last busybox. Its output comes
back in `log`, and its HOME in `home`. Run `make all workloads` first.

    $CGROUPS, $CPU_CGROUPS   the mounts that hold the perf_event and the cpu controller
    /disk                    an empty ext4 file system of 1 GiB on /dev/vdb
    /scenarios               tests/scenarios
    127.0.0.1                the only network
"""
import argparse
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kernels import roots
from support.programs import BUILD, ROOT, run
from support.scenarios import Outcome

HERE = Path(__file__).parent
DISK_SIZE = 1 << 30
MACHINES = {
    # Without rdrand, the first reader of /dev/urandom spins for a second to gather entropy.
    "amd64": ("ttyS0", "qemu-system-x86_64", "-cpu", "qemu64,+rdrand"),
    "arm64": ("ttyAMA0", "qemu-system-aarch64", "-machine", "virt", "-cpu", "neoverse-n1"),
}
# With a thread for each CPU, QEMU 7.2 can keep running code that the kernel has just patched, as it
# does to enable a tracepoint, and the guest then hangs in int3.
EMULATION = "tcg,thread=single"
KERNEL_OPTIONS = " ".join([
    # A guest that locks up says where each CPU is, and ends.
    "loglevel=5 panic=-1 oops=panic softlockup_panic=1 softlockup_all_cpu_backtrace=1",
    # Emulation makes the HPET, indirect branches and the clearing of pages expensive.
    "tsc=reliable mitigations=off init_on_alloc=0 transparent_hugepage=never"])
# A guest's clock goes on while QEMU waits for a CPU. If that happens much, the guest does nothing
# but serve its timers. So root gives QEMU precedence, within its session and among sessions.
WITH_PRECEDENCE = ["setsid", "--wait", "setpriv", "--pdeathsig", "KILL", "sh", "-c",
                   'echo -5 2>/dev/null >/proc/self/autogroup; exec nice -n -10 "$@"', "sh"]
USERS = {"root": 0, "www-data": 33, "postgres": 101, "redis": 102, "nobody": 65534}


@dataclass(frozen=True)
class Guest:
    debian: roots.Debian
    series: str
    build: Path = BUILD  # has cgrec, cganalyze and workloads/


GUESTS = {
    "6.1": Guest(roots.HOST, "6.1"),
    "6.12": Guest(roots.HOST, "6.12"),
    # These two run what `make static-programs static-workloads` and `make arm64-programs` build.
    "5.10": Guest(roots.Debian("bullseye", "amd64"), "5.10", BUILD / "static"),
    "arm64": Guest(roots.Debian("bookworm", "arm64"), "6.1", BUILD / "arm64/static"),
}


def install(root, source, target):
    target = root / str(target).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def install_programs(root, guest):
    programs = [guest.build / "cgrec", guest.build / "cganalyze",
                *(guest.build / "workloads").iterdir()]
    if guest.debian == roots.HOST:
        busybox, runc = (shutil.which(name, path=roots.TOOLS["PATH"])
                         for name in ("busybox", "runc"))
        programs.append(Path(runc))
        libraries = run("ldd", busybox, *programs, status=None).stdout
        for library in set(re.findall(r"(/\S+) \(0x", libraries)):
            install(root, library, library)
        install(root, "/usr/lib/locale/C.utf8", "/usr/lib/locale/C.utf8")
    else:
        busybox = roots.unpacked(guest.debian, ["busybox-static"]) / "bin/busybox"
    install(root, busybox, "/bin/busybox")
    # At the paths that they have on the host, where a load looks for their symbols.
    (root / "usr/local/bin").mkdir(parents=True)
    for program in map(Path.resolve, programs):
        install(root, program, program)
        (root / "usr/local/bin" / program.name).symlink_to(program)


def make_initramfs(scratch, guest, script, files):
    root = scratch / "root"
    roots.merge_usr(root)
    install_programs(root, guest)
    install(root, HERE / "init.sh", "/init")
    install(root, HERE / "job.service", "/etc/systemd/system/job.service")
    install(root, roots.kernel(guest.debian, guest.series) / "modules", "/modules")
    install(root, ROOT / "tests/scenarios", "/scenarios")
    for target, source in files.items():
        install(root, source, target)
    for name, line in (("passwd", "{0}:x:{1}:{1}::/:/bin/sh\n"), ("group", "{0}:x:{1}:\n")):
        (root / "etc" / name).write_text("".join(line.format(*user) for user in USERS.items()))
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "job.sh").write_text(script)
    run("sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet > ../initramfs", cwd=root)
    return scratch / "initramfs"


def make_disks(scratch, guest, packages, disk_mb_per_second):
    """QEMU's options for the results (vda), /disk (vdb) and any root (vdc)."""
    with open(scratch / "results", "wb") as file:
        file.truncate(DISK_SIZE)
    roots.make_ext4(scratch / "disk", DISK_SIZE)
    disks = [scratch / "results", f"{scratch}/disk,throttling.bps-total={disk_mb_per_second << 20}"]
    if packages:
        disks.append(f"{roots.root_image(guest.debian, packages)},snapshot=on")
    return [word for disk in disks
            for word in ("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe")]


def run_in_guest(name, script, results, layout="v2", hostname="guest", timeout=900, packages=(),
                 files=None, cpus=2, memory_mb=1536, kernel_options="", disk_mb_per_second=0):
    """Fails if the script does.

    name      one of GUESTS
    layout    one of init.sh's. With `systemd`, that is the first process and the script a service
    packages  Debian's, with all they depend on. For 6.1 and 6.12 the host must have them installed
    files     {path in the guest: file or folder of the host}
    disk_mb_per_second  slows /disk down to that; otherwise it is as fast as memory
    """
    guest = GUESTS[name]
    terminal, *machine = MACHINES[guest.debian.arch]
    packages = [*packages, "systemd"] if layout == "systemd" else packages
    results = Path(results)
    results.mkdir(parents=True, exist_ok=True)
    console = results / "console"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        try:
            run(*WITH_PRECEDENCE * (os.geteuid() == 0), *machine,
                "-accel", EMULATION, "-smp", cpus, "-m", memory_mb, "-nic", "none",
                "-display", "none", "-monitor", "none", "-no-reboot", "-serial", f"file:{console}",
                "-kernel", roots.kernel(guest.debian, guest.series) / "vmlinuz",
                "-initrd", make_initramfs(scratch, guest, script, files or {}),
                *make_disks(scratch, guest, packages, disk_mb_per_second), "-append",
                f"console={terminal} {KERNEL_OPTIONS} {kernel_options} layout={layout} "
                f"name={hostname}", timeout=timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"the guest hangs:\n{console.read_text()}") from None
        run("tar", "-xf", scratch / "results", "--no-same-owner", "-C", results)
    assert (results / "status").exists(), f"the guest died:\n{console.read_text()}"
    assert (results / "status").read_text() == "0\n", (results / "log").read_text()
    return results


CHECK = """
export PARENT=/{name}
mkdir -p {name} $CGROUPS$PARENT $CPU_CGROUPS$PARENT
cat >/tmp/check.sh <<'END_OF_CHECK'
{script}
END_OF_CHECK
(cd {name} && exec sh -eu /tmp/check.sh >log 2>&1) || touch {name}/failed
"""


def run_checks(name, checks, results, **options):
    """Runs {name: script} in one boot, and returns a function from a name to its Outcome.

    Each script runs as a scenario does (tests/scenarios/common.sh), in a folder and with a cgroup
    of its name. One that fails does not stop the others: only the call for its name fails.
    """
    job = "".join(CHECK.format(name=check, script=script) for check, script in checks.items())
    results = run_in_guest(name, job, results, **options)

    def outcome_of(check):
        outcome = Outcome(results / check, f"/{check}", results / "home", tolerance=0.05)
        assert not (outcome.folder / "failed").exists(), outcome.text("log")
        return outcome

    return outcome_of


def scenarios(*names):
    """The checks that run these scripts of tests/scenarios."""
    # Emulated, the tenants' start alone takes several seconds.
    return {name: f"TENANT_SECONDS=8 EXITS=8 GUEST_HZ=199 exec sh -eu /scenarios/{name}.sh"
            for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("guest", choices=GUESTS)
    parser.add_argument("script", type=Path)
    parser.add_argument("results")
    parser.add_argument("--layout", choices=("v2", "v1", "bare", "systemd"), default="v2")
    parser.add_argument("--hostname", default="guest")
    parser.add_argument("--packages", nargs="+", default=())
    args = parser.parse_args()
    run_in_guest(args.guest, args.script.read_text(), args.results, args.layout, args.hostname,
                 packages=args.packages)
