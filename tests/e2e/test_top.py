"""`cganalyze top`, driven in tmux."""
import os
import re
import signal
from pathlib import Path

import pytest

from support.builder import MS, SECOND, Recording
from support.builder.resources import MIB, memory
from support.exports import API, API_ID, HOSTILE_NAMES, POD_UID, hostile
from support.following import add_file, following, has_taken, minute
from support.incidents import POD, VICTIM, Incident
from support.programs import CGANALYZE, WORKLOADS, cganalyze, load
from support.recording import background, wait_for
from support.tmux import Tmux

SERVER = "shop/api-7d9c/server"


@pytest.fixture
def host():
    """Ten seconds. /early is the busiest until the last, in which /hog keeps the server waiting."""
    r = Recording(duration=10 * SECOND)
    for id, path in {1: "/", 7: API, 8: "/hog", 9: "/early"}.items():
        r.cgroup(id, path)
    r.workload(container_id=API_ID, pod_uid=POD_UID, container="server", pod="api-7d9c",
               namespace="shop")
    for second in range(10):
        start, end = second * SECOND, (second + 1) * SECOND
        used = {8: 1500 * MS, 7: 250 * MS} if second == 9 else {9: 900 * MS, 7: 500 * MS}
        for cgroup, ns in used.items():
            r.sample(at=start + cgroup * MS, cgroup=cgroup, period=ns, stack=[f"work{cgroup}"])
        r.counts("cpu-clock", used, start, end)
    r.wait(7, "neighbour", 750 * MS, other=8, start=9 * SECOND, end=10 * SECOND)
    return load(r.write())


def top(*words, env=(), **size):
    return Tmux("env", "TZ=UTC", *env, CGANALYZE, "top", *(words or ["-d", "perf.db"]), **size)


def first_is(name):
    return lambda lines: lines[2].startswith(name + " ")


def test_the_latest_window_with_its_culprit(host):
    with top() as tmux:
        title, _, hog, server = tmux.until(first_is("/hog")).split("\n")[:4]

    assert "1 s up to 2023-11-14 22:13:30" in title
    assert hog.split()[:3] == ["/hog", "1.50", "·" * 19 + "█"]
    assert server.split() == [SERVER, "0.25", "·" * 10 + "█" * 9 + "▄", "0.75", "/hog", "-", "-"]


def test_without_options_it_shows_the_database_that_is_followed_here():
    last = add_file(minute(0))
    with following() as follower:
        follower.wait_for(lambda: has_taken(last))
        with Tmux(CGANALYZE, "top") as tmux:
            assert "perf.db" in tmux.until(first_is("batch.service"))


def test_keys_sort_filter_group_and_step_back(host):
    with top() as tmux:
        tmux.until(first_is("/hog"))
        tmux.press("w")
        tmux.until(first_is(SERVER))
        tmux.press("g", "g")
        tmux.until(first_is("shop/api-7d9c"))
        tmux.press("g", "g", "g", "c", "Left")
        tmux.until(lambda lines: "PAUSED  1 s up to 2023-11-14 22:13:29" in lines[0]
                   and first_is("/early")(lines))
        tmux.press("/", "S", "H", "Enter")
        tmux.until(lambda lines: first_is(SERVER)(lines) and "/early" not in "".join(lines))
        tmux.press("Escape")
        tmux.until(first_is("/early"))
        tmux.press("l", "+")
        tmux.until(lambda lines: "latest  2 s" in lines[0] and lines[2].split()[1] == "0.75")


def test_blocked_time_leaves_idle_threads_out_and_memory_has_its_limit():
    r = Incident()
    r.blocked(5, "schedule locks_lock_inode_wait __do_sys_flock", "save")
    r.blocked(9, "schedule ep_poll do_epoll_wait", "serve")
    for cgroup in POD, VICTIM:
        memory(r, cgroup, end=10 * SECOND, current=48 * MIB, max=64 * MIB)
    load(r.write())
    with top() as tmux:
        victim, *others = tmux.until(first_is("/pod/victim")).split("\n")[2:]

    assert victim.split()[-3:] == ["0.50", "48M", "75%"]
    assert "48M" not in "".join(others)


def test_descending_shows_functions_and_why(host):
    with top() as tmux:
        tmux.until(first_is("/hog"))
        tmux.press("Down", "Enter")
        tmux.until("work7")
        screen = tmux.until("neighbour")
        assert "work8" not in screen and re.search(r"750 ms.*/hog|/hog.*750 ms", screen)
        tmux.press("Escape")
        tmux.until(first_is("/hog"))


def test_resizing_down_to_nothing_and_back(host):
    with top() as tmux:
        tmux.until("HISTORY")
        tmux.resize(30, 8)
        assert "1.50" in tmux.until(lambda lines: "MEMORY" not in lines[1] and "CPU" in lines[1])
        tmux.resize(2, 2)
        tmux.press("Down", "?", "?", "Enter", "Escape")
        tmux.resize(120, 30)
        tmux.until("HISTORY")


@pytest.mark.parametrize("env, has_colour", [([], True), (["NO_COLOR=1"], False)])
def test_colour(host, env, has_colour):
    with top(env=env) as tmux:
        tmux.until(first_is("/hog"))
        assert bool(re.search(r"\x1b\[(\d+;)*3[1-7][;m]", tmux.screen("-e"))) == has_colour


def test_hostile_names_stay_text():
    load(hostile().write())
    with top() as tmux:
        screen = tmux.until("__proto__")
    assert all(f"/{name}" in screen for name in HOSTILE_NAMES.values())


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_the_terminal_is_restored(host, ending):
    with top() as tmux:
        tmux.until(first_is("/hog"))
        if isinstance(ending, str):
            tmux.press(ending)
        else:
            os.kill(int(Path("pid").read_text()), ending)
        screen = tmux.until("\nend")
        assert screen.startswith("before\n") and "restored" in screen
        assert ("status 0" in screen) == (ending != signal.SIGABRT)
        assert tmux.call("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"


def test_without_a_terminal_it_points_to_the_report(host):
    assert "cganalyze report top" in cganalyze("top", "-d", "perf.db", status=2).stderr


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


@pytest.mark.privileged
def test_it_records_by_itself_finds_a_hog_and_cleans_up(cgroup, tmp_path):
    quiet, hog = (cgroup / "quiet").create(), (cgroup / "hog").create()
    (tmp_path / "tmp").mkdir()
    with background(*quiet.command(WORKLOADS / "act", "repeat", 9000, "nap", 10)), \
            top("-G", cgroup.path, env=[f"TMPDIR={tmp_path}/tmp"]) as tmux:
        tmux.until(first_is(quiet.path))
        with background(*hog.command(WORKLOADS / "act", "count", 900_000)):
            tmux.until(first_is(hog.path))
            tmux.press("Enter")
            tmux.until(" count ")
        children = children_of(Path("pid").read_text().strip())
        tmux.press("q")
        assert "status 0" in tmux.until("\nend")

    assert len(children) >= 2 and os.listdir(tmp_path / "tmp") == []
    wait_for(lambda: not any(Path("/proc", pid).exists() for pid in children))


@pytest.mark.privileged
def test_a_recorder_that_fails_is_quoted():
    with top("-G", "no/such", columns=300) as tmux:
        screen = tmux.until("\nend")
    assert "there is no cgroup 'no/such'" in screen and "status 1" in screen
