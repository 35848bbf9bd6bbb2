"""Kernels and root file systems for guests. Each is made when it is first needed, and kept."""
import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.programs import BUILD, ROOT, run

CACHE = BUILD / "guests"
TOOLS = {**os.environ, "DEBIAN_CACHE": str(CACHE / "debian"),
         "PATH": os.environ["PATH"] + ":/usr/sbin"}
MERGED = ("bin", "sbin", "lib", "lib64")
UNUSED = re.compile(r"/usr/share/(doc|man|locale|info)/")
# What packages make when they are installed. Emulated, Python and Java start slowly without them.
COMPILED = ("__pycache__", "classes.jsa")
SPARE_BYTES = 256 << 20


@dataclass(frozen=True)
class Debian:
    suite: str
    arch: str

    def unpack(self, root, packages):
        """Downloads them and all that they depend on."""
        run(ROOT / ".mk/debian.sh", self.suite, self.arch, "unpack", root, *packages, env=TOOLS,
            timeout=1800)


HOST = Debian("bookworm", "amd64")


def cached(name, recipe, make):
    """The path that `make(path)` has filled, now or for an earlier call with the same recipe."""
    path = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                make(Path(scratch, "made"))
                Path(scratch, "made").rename(path)
    return path


def kernel(debian, series):
    """A folder with vmlinuz, config and modules/."""
    fetch = Path(__file__).with_name("fetch.sh")
    return cached(f"linux-{series}-{debian.arch}", fetch.read_text(), lambda path: run(
        fetch, debian.suite, debian.arch, series, path, env=TOOLS, timeout=1800))


def unpacked(debian, packages):
    """A folder that holds these packages of another Debian."""
    return cached(f"{debian.suite}-{debian.arch}", sorted(packages),
                  lambda path: debian.unpack(path, packages))


def installed_with_dependencies(packages):
    """The version of each package of the host that these need."""
    fields = "${db:Status-Status}\t${binary:Package}\t${Version}\t${Pre-Depends},${Depends}\t"
    rows = [line.split("\t") for line in
            run("dpkg-query", "-W", "-f", fields + "${Provides}\n").stdout.splitlines()]
    rows = [row[1:] for row in rows if row[0] == "installed"]

    def bare(name):
        return re.match(r"\s*([^\s:(]*)", name)[1]

    known = {bare(name): row for row in rows for name in row[3].split(",") if name}
    known.update({bare(row[0]): row for row in rows})
    missing = [name for name in packages if name not in known]
    assert not missing, f"install {missing}, and list them in .mk/packages/"
    versions, wanted = {}, list(packages)
    while wanted:
        name, version, depends, _ = known[wanted.pop()]
        if name not in versions:
            versions[name] = version
            for choices in depends.split(","):
                wanted += [name for name in map(bare, choices.split("|")) if name in known][:1]
    return versions


def merge_usr(root):
    for folder in MERGED:
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")


def copy_from_host(root, path):
    path = Path(os.path.realpath(path.parent), path.name)
    target = root / path.relative_to("/")
    if os.path.lexists(target) or not os.path.lexists(path):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        target.mkdir()
    elif path.is_symlink() or os.access(path, os.R_OK):
        shutil.copy2(path, target, follow_symlinks=False)


def copy_alternatives(root):
    """Such as cc and java, where the program that the host has chosen is in the root."""
    for folder in ("/usr/bin", "/usr/sbin", "/usr/lib/x86_64-linux-gnu"):
        for link in Path(folder).iterdir():
            choice = link.readlink() if link.is_symlink() else link
            if choice.parent == Path("/etc/alternatives") and (
                    root / link.resolve().relative_to("/")).exists():
                copy_from_host(root, link)
                copy_from_host(root, choice)


def copy_installed(root, packages):
    merge_usr(root)
    for line in run("dpkg-query", "-L", *packages).stdout.splitlines():
        if line.startswith("/") and not UNUSED.match(line):
            copy_from_host(root, Path(line))
            for made in (Path(line, name) for name in COMPILED if os.path.isdir(line)):
                for path in made.iterdir() if os.path.isdir(made) else [made]:
                    copy_from_host(root, path)
    copy_alternatives(root)


def make_ext4(image, size, *options):
    """With no journal and no lazy work, so that the guest's kernel does no I/O of its own."""
    with open(image, "wb") as file:
        file.truncate(size)
    run("mke2fs", "-q", "-t", "ext4", "-b", 4096, "-O", "^has_journal", "-E",
        "lazy_itable_init=0,root_owner=0:0", *options, image, env=TOOLS)


def root_image(debian, packages):
    """A disk with these packages. The host's are copied, so their files are the same on both."""
    versions = installed_with_dependencies(packages) if debian == HOST else dict.fromkeys(packages)

    def make(image):
        root = image.with_name("root")
        if debian == HOST:
            copy_installed(root, versions)
        else:
            debian.unpack(root, packages)
        used = int(run("du", "-s", "-B1", root).stdout.split()[0])
        make_ext4(image, used * 5 // 4 + SPARE_BYTES, "-i", 8192, "-d", root)

    return cached("root", (debian, sorted(versions.items()), Path(__file__).read_text()), make)
