"""Reading a database that grows: report --watch, and the follower's database by default."""
import shlex

import pytest

from support.builder import SECOND
from support.programs import CGANALYZE, load, run
from support.reports import shop
from support.terminal import Terminal


def test_watch_redraws_and_places_its_window_anew():
    load(shop().write())
    with Terminal(CGANALYZE, "report", "recordings", "--watch=100ms", "--from", "-1s",
                  NO_COLOR="1") as terminal:
        terminal.until("perf.data")
        load("--append", shop(unix_ns=1_700_000_060 * SECOND).write("second.data"))
        terminal.until("second.data")
        terminal.until("\x1b[H\x1b[J")
        assert "perf.data" not in terminal.until("second.data")


@pytest.mark.privileged
def test_without_a_database_here_the_followers_is_read():
    load(shop().write(), db="followed.db")

    def with_follower(command):
        return run("unshare", "--mount", "sh", "-ec",
                   "mount -t tmpfs none /var/lib; mkdir /var/lib/cgrec; "
                   "cp followed.db /var/lib/cgrec/perf.db; "
                   f"{shlex.quote(str(CGANALYZE))} {command}",
                   status=None)

    for command in "report", "sql 'select label from cgroups'", "diff --before 0..1 --after 1..2":
        result = with_follower(command)
        assert "nginx.service" in result.stdout and "/var/lib/cgrec/perf.db" in result.stderr
        assert "follower is not running" in result.stderr
    assert with_follower("sql --write 'delete from events'").returncode == 1
    load(shop().write())
    assert "/var/lib" not in with_follower("report").stderr
