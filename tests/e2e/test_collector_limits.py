"""What one container can cost the others, and what the cache gives up when it is full."""
import os
import signal
from pathlib import Path

import pytest

from support.containers import contained
from support.elf import Elf, by_id
from support.fuse import serving
from support.programs import load, run
from support.recording import background, recording, wait_for
from support.shifter import RECORD, named, shifter, verdicts

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]

MIB = 1 << 20


def in_container(name, steps="run 200"):
    return contained(f"mv {name} app; app/{name} {steps}")


def bytes_kept(home):
    return sum(path.stat().st_blocks * 512 for path in home.glob(".debug/[[]cgrec]/**/elf")
               if path.stat().st_nlink == 1)


@pytest.mark.parametrize("build_id, size, diagnostic", [
    ("own", 2048 * MIB - 4096, "executables_over_budget"),
    ("none", 2048 * MIB - 4096, "executables_too_large"),
    ("own", 1 << 40, "executables_over_budget")])
def test_a_huge_sparse_program_leaves_the_cache_to_the_others(home, build_id, size, diagnostic):
    os.truncate(shifter("huge", "huge", build_id), size)
    shifter("small", "small")
    run(*RECORD, "--", "sh", "-ec", './huge run 200; rm huge; "$@"', "sh", *in_container("small"))
    db = load("perf.data")
    assert named(db) == ({"small"}, {"huge"})
    assert db.diagnostics()[diagnostic] == 1 and bytes_kept(home) < 50 * MIB


def test_a_library_that_keeps_growing_holds_up_nobody():
    shifter("grows.so", "grows", "none", "-shared", "-fPIC")
    shifter("small", "small")
    with background("sh", "-c", "while truncate -s +1M grows.so; do sleep 0.01; done"):
        run(*RECORD, "--", "sh", "-ec", '"$0" load ./grows.so 200; "$@"', shifter("host", "host"),
            *in_container("small"), timeout=50)
    db = load("perf.data")
    assert "small" in named(db)[0] and "collector_failed" not in db.diagnostics()


class TestEviction:
    """The cache has room for two of these programs."""

    @staticmethod
    def record(name, *options):
        os.truncate(shifter(name, name, "own", "-static"), 4 * MIB)
        build_id = Elf(name).build_id
        result = run(*RECORD, "--keep-files-max", "11M", "-o", f"{name}.data", *options,
                     "--", f"./{name}", "run", 150)
        os.remove(name)
        return by_id(Path.home() / ".debug", build_id) / "elf", result.stderr

    def test_what_a_recording_needs_stays_also_after_a_rename(self):
        first, second = self.record("first")[0], self.record("second")[0]
        os.rename("first.data", "renamed.data")
        third, messages = self.record("third")
        assert [path.exists() for path in (first, second, third)] == [True, True, False]
        assert "delete some of them, or raise --keep-files-max" in messages
        assert named(load("renamed.data"))[0] == {"first"}

        os.remove("second.data")
        assert self.record("third")[0].exists() and first.exists() and not second.exists()

    def test_the_least_recently_used_goes_first(self):
        first, second = self.record("first")[0], self.record("second")[0]
        self.record("first")
        for file in Path().glob("*.data*"):
            file.unlink()
        third = self.record("third")[0]
        assert [path.exists() for path in (first, second, third)] == [True, False, True]
        assert not second.parent.is_symlink()


def test_one_container_gets_half_of_the_cache():
    for name in "a", "b", "c":
        os.truncate(shifter(name, name, "own", "-static"), 12 * MIB)
    result = run(*RECORD, "--keep-files-max", "40M", "--", "sh", "-ec",
                 '"$@" "app/a run 200; app/b run 200" a b & "$@" "app/c run 200" c; wait', "sh",
                 *contained('steps=$1; shift; mv "$@" app; eval "$steps"'))
    assert named(load("perf.data")) == ({"a", "c"}, {"b"})
    assert "app/b" in result.stderr and "--keep-files-max" in result.stderr


@pytest.mark.parametrize("mode, is_linked", [(0o755, True), (0o4755, False), (0o777, False)])
def test_a_packaged_program_is_kept_by_a_link_if_that_is_safe(mode, is_linked):
    shifter("server", "server")
    script = f"""mount -t tmpfs usr /usr/libexec; install -m {mode:o} server /usr/libexec
        PERF_BUILDID_DIR=/usr/libexec/cache "$@" -- /usr/libexec/server run 150
        stat -c %h /usr/libexec/server; cmp server /usr/libexec/cache/.build-id/$0/elf"""
    build_id = Elf("server").build_id
    result = run("unshare", "--mount", "sh", "-ec", script, f"{build_id[:2]}/{build_id[2:]}",
                 *RECORD, "-F", 999, "--call-graph", "fp")
    assert int(result.stdout) == 1 + is_linked


def collector_of(recorder):
    pids = run("pgrep", "-n", "-P", recorder.pid, "-x", "cgrec-collect", status=None).stdout
    return pids and int(pids)


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_collector_is_started_again_and_only_its_file_says_so(cgroup, blow):
    shifter("later", "later")
    with recording(*RECORD[1:], "-G", cgroup.path, "--rotate", 1,
                   ready=lambda: list(Path().glob("perf*"))) as recorder:
        first = wait_for(lambda: collector_of(recorder))
        os.kill(first, blow)
        wait_for(lambda: collector_of(recorder) not in ("", first))
        so_far = len(list(Path().glob("perf*")))
        wait_for(lambda: len(list(Path().glob("perf*"))) > so_far + 1)
        run(*cgroup.command(*in_container("later")))
    db = load(*sorted(Path().glob("perf*")))
    assert named(db)[0] == {"later"}
    (failed_in,) = db.column("SELECT recording_id FROM diagnostics WHERE name = 'collector_failed'")
    assert failed_in not in db.column("SELECT recording_id FROM samples")


@pytest.mark.slow
@pytest.mark.parametrize("is_older", [True, False], ids=["older than cgrec", "started later"])
def test_a_file_system_that_hangs_costs_only_its_own_names(cgroup, is_older):
    shifter("sound", "sound")
    with serving(shifter("stuck", "stuck")) as server:
        server.hangs_for = "cgrec"
        stuck = cgroup.command(*server.enter, server.file, "sh", "touch ready; cat go", "run", 300,
                               "sh", "cat end")
        os.mkfifo("go")
        os.mkfifo("end")
        with background(*(stuck if is_older else ["true"])) as older:
            wait_for(lambda: not is_older or Path("ready").exists())
            with recording(*RECORD[1:], "-G", cgroup.path) as recorder:
                first = wait_for(lambda: collector_of(recorder))
                with background(*(["true"] if is_older else stuck)) as later:
                    Path("go").write_text("")
                    wait_for(lambda: collector_of(recorder) not in ("", first))
                    Path("end").write_text("")
                    older.wait(), later.wait()
                run(*cgroup.command(*in_container("sound", "run 1200")))
        assert server.nr_hung
    db = load("perf.data")
    assert verdicts(db)["sound"] > 0.9 and "collector_failed" in db.diagnostics()
    assert db.value("SELECT count(*) FROM samples WHERE comm GLOB 'fn_stuck*'") > 250
    assert db.value("SELECT complete FROM recordings")
