"""`make install` and `make deb`, from a clone. Nothing is installed outside a private namespace."""
import re
import shutil
from pathlib import Path

import pytest

from support.programs import BUILD, ROOT, TESTDATA, WORKLOADS, run

# What follows it may change the system at will: the changes end with the mount namespace.
THROWAWAY_SYSTEM = """
mkdir layers; mount -t tmpfs tmpfs layers; mount -t tmpfs tmpfs /run
for top in /usr /etc /var; do
    mkdir -p layers$top/upper layers$top/work
    mount -t overlay overlay $top \\
        -o lowerdir=$top,upperdir=layers$top/upper,workdir=layers$top/work
done
"""
MAIN_JOB = """
cgrec -a --call-graph fp -- ./tenants "$PARENT/tenants" 3 1
cganalyze load perf.data
cganalyze report >top.txt
cganalyze report symbols --cgroup "$PARENT_PATH" >symbols.txt
cganalyze export --format html -o page.html
"""
VERIFY_UNITS = "systemd-analyze verify cgrec.service cganalyze-follow.service"
BUILD_ID = "0123456789abcdef"
# Without optimisation, since this build is only there to be installed.
FLAGS = ["CC=gcc -frecord-gcc-switches", "CFLAGS=-O0 -fno-plt",
         f"LDFLAGS=-Wl,--build-id=0x{BUILD_ID}"]


@pytest.fixture(scope="module", autouse=True)
def outside_make():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("MAKEFLAGS", "MAKELEVEL", "BUILD", "PREFIX", "DESTDIR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module")
def clone(tmp_path_factory, outside_make):
    """Of a repository that holds the working tree as it is, committed or not."""
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c",
           "user.email="]
    run("git", "init", "--bare", origin)
    run(*git, "add", "--all")
    run(*git, "commit", "--message", "test")
    run("git", "clone", origin.as_uri(), clone)
    return clone


def make(clone, *words, **options):
    return run("make", "-j2", "-C", clone, *FLAGS, *words, timeout=1200, **options)


def in_throwaway_system(script, *arguments, **variables):
    return run("env", *(f"{name}={value}" for name, value in variables.items()),
               "unshare", "--mount", "--propagation", "private",
               "sh", "-euc", THROWAWAY_SYSTEM + script, "sh", *arguments, timeout=1200)


def run_main_job(installing, removing, clone, cgroup):
    shutil.copy(WORKLOADS / "tenants", "tenants")
    hiding = 'for tree; do [ ! -d "$tree" ] || mount -t tmpfs tmpfs "$tree"; done'
    in_throwaway_system("\n".join([installing, hiding, MAIN_JOB, removing]), clone, ROOT, BUILD,
                        PARENT=cgroup.dir, PARENT_PATH=cgroup.path)
    assert "work_" in Path("symbols.txt").read_text()
    assert "SHARE" in Path("top.txt").read_text()
    assert "<script" in Path("page.html").read_text()


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.privileged
def test_cganalyze_installs_without_clang_or_libbpf(clone):
    rows = in_throwaway_system("""
        rm -rf /usr/bin/clang* /usr/sbin/bpftool /usr/include/bpf /usr/lib/*/libbpf.*
        make -j2 "$@" install-cganalyze >&2
        test ! -e /usr/local/bin/cgrec
        /usr/local/bin/cganalyze load "$DATA"
        /usr/local/bin/cganalyze report""", "-C", clone, *FLAGS, DATA=TESTDATA / "node.data")
    assert "SHARE" in rows.stdout


def test_install_honours_the_variables_and_uninstall_undoes_it(clone, tmp_path):
    where = [f"DESTDIR={tmp_path}/stage dir", "PREFIX=/opt/r&d tools/"]
    root = tmp_path / "stage dir/opt/r&d tools"
    (root / "bin").mkdir(parents=True)
    (root / "bin/other").touch()
    make(clone, "install", *where, umask=0o077)

    for program in ("cgrec", "cganalyze"):
        assert {f"share/man/man1/{program}.1",
                f"share/bash-completion/completions/{program}"} <= files_in(root)
        assert BUILD_ID in run("readelf", "-n", root / "bin" / program).stdout
        assert "-fno-plt" in run("readelf", "-p.GCC.command.line", root / "bin" / program).stdout
    assert {"share/cgrec/clickhouse/tables.sql", "share/doc/cgrec/docs/fleet.md"} <= files_in(root)
    assert all(path.stat().st_mode & 0o004 for path in (root / "share").rglob("*"))
    unit = (root / "lib/systemd/system/cgrec.service").read_text()
    assert '\nExecStart="/opt/r&d tools/bin/cgrec" ' in unit and "/usr/local" not in unit

    make(clone, "uninstall", *where)
    assert files_in(tmp_path / "stage dir") == {"opt/r&d tools/bin/other"}
    assert not (root / "share/cgrec").exists() and not (root / "share/doc/cgrec").exists()


def test_a_relative_prefix_is_refused(clone):
    assert "absolute" in make(clone, "uninstall", "PREFIX=local", status=2).stderr


@pytest.mark.privileged
def test_the_main_job_runs_after_make_install_with_the_checkout_gone(clone, cgroup):
    make(clone)
    run_main_job('make -C "$1" install', VERIFY_UNITS, clone, cgroup)


@pytest.fixture(scope="module")
def package(clone):
    make(clone, "deb")
    (deb,) = clone.glob("build/cgrec_*.deb")
    return deb


@pytest.mark.privileged
def test_the_main_job_runs_from_the_package_with_the_checkout_gone(clone, package, cgroup):
    run_main_job('dpkg --install "$1"/build/cgrec_*.deb', VERIFY_UNITS + """
        for unit in cgrec cganalyze-follow; do
            test "$(systemctl --root=/ is-enabled $unit.service)" = disabled
        done
        dpkg --purge cgrec
        test ! -e /usr/bin/cgrec""", clone, cgroup)


def test_the_package_depends_on_the_libraries_that_its_programs_need(package):
    def field(name):
        text = run("dpkg-deb", "--field", package, name).stdout
        return {entry.split()[0] for entry in text.split(",")}

    def owner(library):
        return run("dpkg-query", "--search", f"*/lib/*-linux-*/{library}").stdout.split(":")[0]

    run("dpkg-deb", "--extract", package, "root")
    headers = run("objdump", "-p", *Path("root/usr/bin").iterdir()).stdout
    needed = re.findall(r"NEEDED +(\S+)", headers)
    assert field("Depends") == {owner(library) for library in needed}
    assert field("Recommends") == {owner("libdebuginfod.so.1")}
    assert run("root/usr/bin/cgrec", "--version").stdout.split()[1] in field("Version")
