"""The cross-built programs on Debian's arm64 kernel. All checks share one boot."""
import pytest

from e2e.test_scenarios import TestCounts, TestMainJob, TestOffCpu, TestWaits  # noqa: F401
from kernels.guest import run_checks, scenarios
from support.programs import Database, cganalyze, load
from support.real_programs import endings, percent_whole

SCENARIOS = ["main_job", "exits", "short_lives", "moves", "no_switch", "both_ways", "sleeps",
             "neighbours", "quota"]
PACKAGES = ["python3-minimal", "shfmt", "openjdk-17-jre-headless"]
REPORTS = ["top", "symbols", "counts", "waits", "offcpu", "why", "stacks"]
# Debian's shfmt is a stripped Go program.
PROGRAMS = f"""
cat >work.py <<'END'
import time
def crunch():
    return sum(i * i for i in range(20000))
def doze():
    time.sleep(0.1)
for _ in range(20):
    crunch()
    doze()
END
yes 'if true; then echo "$((2 + 1))"; fi' | head -n 15000 >/tmp/long.sh
cgrec -a -e cpu-clock -F 199 --why -- sh -c 'python3 work.py; shfmt /tmp/long.sh >/dev/null'
cganalyze load --live never -d guest.db perf.data
for report in {" ".join(REPORTS)}; do
    cganalyze report -d guest.db $report --format json >$report.json
done
mkdir files
cganalyze sql -d guest.db --format csv "SELECT DISTINCT dso FROM binaries" | grep ^/ |
    while read -r file; do [ ! -f "$file" ] || cp --parents "$file" files; done
"""
JAVA = "cgrec -e cpu-clock -F 99 -- /usr/lib/jvm/java-17-openjdk-arm64/bin/java -version"


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return run_checks("arm64", {**scenarios(*SCENARIOS), "programs": PROGRAMS, "java": JAVA},
                      tmp_path_factory.mktemp("arm64"), packages=PACKAGES, timeout=1800)


@pytest.fixture
def guests_db(scenario):
    return Database(scenario("programs").folder / "guest.db")


@pytest.mark.parametrize("comm", ["python3", "shfmt"])
def test_stacks_are_whole_on_the_cpu(guests_db, comm):
    counts = endings(guests_db, comm)
    print(f"{comm}: {percent_whole(counts):.2f}% whole, {counts}")
    assert sum(counts.values()) > 50 and percent_whole(counts) >= 97


def test_a_python_sleep_has_its_function_and_a_whole_stack(guests_db):
    slept = dict(guests_db.rows("""
        SELECT ending, sum(sleep_ns) FROM sleeps JOIN stacks USING (stack_id)
            JOIN stack_frames USING (stack_id)
        WHERE kind = 'python' AND symbol = 'doze' GROUP BY ending"""))
    assert list(slept) == ["root"] and slept["root"] > 0.95 * 2e9


@pytest.mark.parametrize("comm, pattern", [("python3", "crunch"), ("shfmt", "mvdan.cc/sh/*")])
def test_go_and_python_functions_are_named(guests_db, comm, pattern):
    """From the first such sample on: emulated, a program's start takes most of its time."""
    assert guests_db.value("""
        WITH own AS (
            SELECT time_ns,
                stack_id IN (SELECT stack_id FROM stack_frames WHERE symbol GLOB ?) AS hit
            FROM samples WHERE comm = ? AND event = 'cpu-clock')
        SELECT avg(hit) FROM own WHERE time_ns >= (SELECT min(time_ns) FROM own WHERE hit)
        """, pattern, comm) > 0.3


def test_java_is_refused_with_a_notice(scenario):
    assert "Java frames" in scenario("java").text("log")


def test_the_recording_gives_the_same_answers_on_x86_64(scenario, guests_db):
    programs = scenario("programs")
    db = load("--live", "never", "--symfs", programs.folder / "files",
              programs.folder / "perf.data", env=programs.env)
    frames = """SELECT time_ns, tid, cgroup, period, depth, f.symbol, f.kind, f.line
                FROM samples JOIN stack_frames AS f USING (stack_id) ORDER BY 1, 2, 3, 4, 5"""

    assert db.value("SELECT arch FROM recordings") == "aarch64"
    assert db.rows(frames) == guests_db.rows(frames)
    for report in REPORTS:
        assert cganalyze("report", report, "--format", "json").stdout == programs.text(
            f"{report}.json"), report
