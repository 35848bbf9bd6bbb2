"""Runs a shell script on this kernel, in the root file system of another Debian. Needs root."""
from pathlib import Path

from kernels import roots
from support.programs import run

ESSENTIAL = "?essential"  # apt's pattern for the packages that every Debian has
# What the script changes outside /job ends with the mount namespace.
ENTER = """
mkdir layers root; mount -t tmpfs tmpfs layers; mkdir layers/upper layers/work
mount -t overlay overlay root -o "lowerdir=$1,upperdir=layers/upper,workdir=layers/work"
mkdir -p root/job root/usr/local
mount --bind job root/job
for folder in proc sys dev; do mount --rbind /$folder root/$folder; done
for file in passwd group; do cp root/usr/share/base-passwd/$file.master root/etc/$file; done
exec chroot root env -i -C /job HOME=/job PATH=/usr/local/bin:/usr/sbin:/usr/bin sh -euc "$2"
"""


def run_in_root(debian, packages, script, timeout=900):
    """The folder `job` of the current directory is the script's, as /job."""
    root = roots.unpacked(debian, [ESSENTIAL, *packages])
    Path("job").mkdir(exist_ok=True)
    return run("unshare", "--mount", "sh", "-euc", ENTER, "sh", root.resolve(), script,
               timeout=timeout)
