"""Whole stacks of Debian's programs with no flag, on the host and in guests."""
import functools
from collections import Counter
from pathlib import Path

import pytest

from e2e.test_stacks import SECRET, depths
from kernels.guest import run_checks
from support.elf import SOURCES, compile_c
from support.programs import CGREC, load, run
from support.real_programs import PACKAGES, PROGRAMS, endings, percent_whole, recording_script
from support.scenarios import MS
from support.stacks import assert_shapes_of_frames, endings_in, user_stacks

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]
GUESTS = ["6.1", "6.12"]
# With random addresses, perf 6.1 stops unwinding early in processes that forked and exec'd.
BOTH_UNWINDERS = {
    "ours.data": "/usr/bin/setarch -R {cgrec} -o ours.data -e cpu-clock -F {hertz}",
    "theirs.data": "/usr/bin/setarch -R perf record -q -o theirs.data -e cpu-clock -F {hertz} "
                   "-m 32M --call-graph dwarf,65528"}
CHILDS_FATE = """
    . /scenarios/common.sh
    in_job() {{ sh -c 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$top/job" "$@"; }}
    mkdir "$top/job"
    cp /depths /tmp/later
    start_recording -e cpu-clock -F 499 -G "$PARENT/job"
    first=$(pidof cgrec-unwind)
    kill -{signal} "$first"
    in_job /depths small 3 1000
    while [ -e "/proc/$first" ]; do sleep 0.1; done
    in_job /tmp/later small 3 500
    stop_recording"""


def record_with_both(name, scale, cgrec, hertz):
    return "".join(recording_script(PROGRAMS[name], scale, words.format(cgrec=cgrec, hertz=hertz))
                   for words in BOTH_UNWINDERS.values())


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def outcomes_of(guest):
        folder = tmp_path_factory.mktemp("guest")
        compile_c(folder / "bare", SOURCES / "frames.c", "-fomit-frame-pointer")
        checks = {name: recording_script(program, 1, "cgrec -a")
                  for name, program in PROGRAMS.items()}
        depths(path=folder / "depths")
        # At the default rate, an emulated cgrec falls behind as it starts.
        checks.update(shapes="cgrec -F 499 -- /bare 3", secret="cgrec -a -- /depths secret 1 500",
                      both=record_with_both("python", 3, "cgrec", 199),
                      **{name: CHILDS_FATE.format(signal=name) for name in ("KILL", "STOP")})
        return run_checks(guest, checks, folder, packages=[*PACKAGES, "linux-perf"],
                          files={f"/{name}": folder / name for name in ("bare", "depths")})

    return outcomes_of


def assert_whole(db, name):
    counts = endings(db, PROGRAMS[name].comm)
    print(f"{name}: {percent_whole(counts):.2f}% whole, {counts}")
    # Emulated, cgrec is short of CPU time. That may cost depth, but hardly any sample.
    assert db.value("SELECT lost_records FROM recordings") <= 0.01 * sum(endings(db).values())
    assert sum(counts.values()) > 100 and percent_whole(counts) >= PROGRAMS[name].least_percent


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_the_host(name):
    run("sh", "-euc", recording_script(PROGRAMS[name], 8, CGREC))
    assert_whole(load(), name)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("guest", GUESTS)
def test_in_a_guest(boot, guest, name):
    assert_whole(boot(guest)(name).load(), name)


@pytest.mark.parametrize("guest", GUESTS)
def test_known_shapes_in_a_guest(boot, guest):
    assert_shapes_of_frames(user_stacks(boot(guest)("shapes").load(), "bare"))


@pytest.mark.parametrize("guest", GUESTS)
def test_no_stack_memory_leaves_a_guest(boot, guest):
    outcome = boot(guest)("secret")
    assert endings_in(user_stacks(outcome.load()), "secret")["root"] > 100
    for file in outcome.folder / "perf.data", Path("perf.db"):
        assert SECRET not in file.read_bytes()


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
@pytest.mark.parametrize("guest", GUESTS)
def test_the_childs_fate_costs_no_sample_in_a_guest(boot, guest, signal):
    outcome = boot(guest)(signal)
    db = outcome.load()
    assert " 0 lost" in outcome.text("log") and db.diagnostics()["unwinder_restarted"] == 1
    # An emulated CPU takes no samples while the other one runs.
    assert db.value("SELECT sum(period) FROM samples WHERE comm = 'depths'") > 500 * MS
    assert set(endings_in(user_stacks(db, "later"), "spin")) == {"root"}


def calls_in_perf_script(file, comm):
    """For each return address, as (file, offset): the frames that perf shows outside it."""
    calls = Counter()
    script = run("perf", "script", "-f", "-i", file, "--no-inline", "--max-stack", 1024, "-F",
                 "comm,ip,dso").stdout
    for sample in script.split("\n\n"):
        name, *lines = sample.strip().splitlines() or [""]
        frames = [(line.split()[1], int(line.split()[0], 16)) for line in lines
                  if "(/" in line and "[" not in line]
        if name.strip() == comm:
            calls.update(zip(frames[1:], frames[2:]))
    return calls


def assert_calls_agree(folder, name):
    """Two runs have different samples, so this compares the calls that both see often."""
    ours, theirs = (calls_in_perf_script(folder / file, PROGRAMS[name].comm)
                    for file in BOTH_UNWINDERS)
    # perf prints the return addresses that it finds itself less one.
    ours = Counter({((callee, inner - 1), (caller, outer - 1)): count
                    for ((callee, inner), (caller, outer)), count in ours.items()})
    for one, other in (ours, theirs), (theirs, ours):
        common = Counter({call: count for call, count in one.items() if count >= 30})
        shared = sum(count for call, count in common.items() if call in other)
        print(f"{name}: {shared} of {common.total()} frequent calls are in both")
        assert shared >= 0.99 * common.total() > 1000


@pytest.mark.parametrize("name", ["python", "c++"])
def test_calls_agree_with_perfs_own_unwinder(name):
    run("sh", "-euc", record_with_both(name, 8, CGREC, 999))
    assert_calls_agree(Path(), name)


@pytest.mark.parametrize("guest", GUESTS)
def test_calls_agree_with_perfs_own_unwinder_in_a_guest(boot, guest):
    assert_calls_agree(boot(guest)("both").folder, "python")
