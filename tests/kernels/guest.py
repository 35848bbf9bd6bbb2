"""Runs a shell script on another kernel, under QEMU's emulation, and brings back its files.

    PYTHONPATH=tests python3 -m kernels.guest 6.1 script.sh results/

The script runs as root under busybox, in an empty folder, with cgrec, cganalyze, runc and the
workloads on its PATH and tests/scenarios in /scenarios. $CGROUPS is the mount that holds the
perf_event controller and $CPU_CGROUPS the one that holds cpu. Its output comes back in `log`, and
its HOME in `home`. `make all workloads kernels` prepares what is needed.
"""
import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.programs import BUILD, CGANALYZE, CGREC, ROOT, WORKLOADS, run

HERE = Path(__file__).parent
DISK_SIZE = 1 << 30
CPU = "qemu64,+rdrand"  # or the first reader of /dev/urandom spins for a second to gather entropy
# With a thread for each CPU, QEMU 7.2 can keep running code that the kernel has just patched, as it
# does to enable a tracepoint, and the guest then hangs in int3.
EMULATION = "tcg,thread=single"
# A guest that locks up says where each CPU is, and ends.
KERNEL_OPTIONS = ("console=ttyS0 loglevel=5 panic=-1 oops=panic softlockup_panic=1 "
                  "softlockup_all_cpu_backtrace=1")


def install(root, source, target):
    target = root / str(target).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def make_initramfs(scratch, kernel, script):
    root = scratch / "root"
    for folder in ("proc", "sys", "dev", "tmp", "run", "etc"):
        (root / folder).mkdir(parents=True)
    tools = [shutil.which(name, path="/usr/sbin:/usr/bin:/bin") for name in ("busybox", "runc")]
    programs = [CGREC, CGANALYZE, Path(tools[1]), *WORKLOADS.iterdir()]
    install(root, tools[0], "/bin/busybox")
    for program in programs:
        install(root, program, f"/usr/local/bin/{program.name}")
    libraries = run("ldd", tools[0], *programs, status=None).stdout
    for library in set(re.findall(r"(/\S+) \(0x", libraries)):
        install(root, library, library)
    install(root, HERE / "init.sh", "/init")
    shutil.copytree("/usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
    shutil.copytree(kernel / "modules", root / "modules")
    shutil.copytree(ROOT / "tests/scenarios", root / "scenarios")
    (root / "job.sh").write_text(script)
    run("sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet > ../initramfs", cwd=root)
    return scratch / "initramfs"


def run_in_guest(series, script, results, layout="v2", hostname="guest", timeout=900):
    """`layout` is one of init.sh's. Fails if the script does."""
    kernel = BUILD / "kernels" / series
    results = Path(results)
    results.mkdir(parents=True, exist_ok=True)
    console = results / "console"
    with tempfile.TemporaryDirectory() as scratch:
        disk = Path(scratch, "disk")
        with disk.open("wb") as file:
            file.truncate(DISK_SIZE)
        try:
            run("qemu-system-x86_64", "-accel", EMULATION, "-cpu", CPU, "-smp", 2,
                "-m", 1536, "-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot",
                "-serial", f"file:{console}", "-kernel", kernel / "vmlinuz",
                "-initrd", make_initramfs(Path(scratch), kernel, script),
                "-drive", f"file={disk},format=raw,if=virtio",
                "-append", f"{KERNEL_OPTIONS} layout={layout} name={hostname}",
                timeout=timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"the guest hangs:\n{console.read_text()}") from None
        run("tar", "-xf", disk, "--no-same-owner", "-C", results)
    assert (results / "status").exists(), f"the guest died:\n{console.read_text()}"
    assert (results / "status").read_text() == "0\n", (results / "log").read_text()
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("series", help="6.1 or 6.12")
    parser.add_argument("script", type=Path)
    parser.add_argument("results")
    parser.add_argument("--layout", choices=("v2", "v1", "bare"), default="v2")
    parser.add_argument("--hostname", default="guest")
    args = parser.parse_args()
    run_in_guest(args.series, args.script.read_text(), args.results, args.layout, args.hostname)
