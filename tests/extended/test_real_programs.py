"""Programs as Debian builds them, recorded in guests."""
import pytest

from kernels.guest import run_checks
from support.scenarios import MS, counted

CHECKS = {
    "redis": """
        . /scenarios/common.sh
        mkdir $top/server
        sh -c "echo 0 >$top/server/cgroup.procs; exec redis-server --bind 127.0.0.1 --dir /disk" &
        until redis-cli ping; do sleep 0.1; done
        cgrec -a -- redis-benchmark -n 2000 -t set -q
        redis-cli shutdown save
        test -s /disk/dump.rdb
    """,
    "python": """
        . /scenarios/common.sh
        mkdir $top/job
        cgrec -a -- sh -c "echo 0 >$top/job/cgroup.procs; exec python3 -c 'sum(range(3000000))'"
    """,
}


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def outcome_of(request, tmp_path_factory):
    return run_checks(request.param, CHECKS, tmp_path_factory.mktemp("guest"),
                      packages=["redis-server", "python3"])


@pytest.mark.parametrize("check, cgroup, comm", [
    ("redis", "server", "redis-server"),
    ("python", "job", "python3")])
def test_a_program_is_sampled_and_counted_in_its_cgroup(outcome_of, check, cgroup, comm):
    outcome = outcome_of(check)
    db, path = outcome.load(), outcome.path(cgroup)
    assert db.value("SELECT count(*) FROM samples WHERE cgroup = ? AND comm = ?", path, comm) > 20
    assert counted(db)[path] > 50 * MS
