"""The long checks of names: many random stories, Caddy, and the advice for each runtime."""
import re
import subprocess
from pathlib import Path

import pytest

from support.go import text_of
from support.programs import load, run
from support.real_programs import POSTGRES
from support.recording import background, wait_for
from support.remedies import remedy_for, setting_in
from support.runtimes import DEBIAN_JAVA
from support.shifter import RECORD, check_story, isolated

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("home")]


@pytest.mark.parametrize("seed", range(100, 160))
def test_no_story_has_a_wrong_name(seed):
    print(check_story(seed, 40))


def test_debians_caddy_is_named_as_gos_own_tool_names_it():
    """The package is only unpacked, since installing it would start a server."""
    run("apt-get", "download", "caddy")
    run("dpkg", "-x", *Path().glob("caddy_*.deb"), ".")
    assert ".symtab" not in run("readelf", "-S", "usr/bin/caddy").stdout
    Path("Caddyfile").write_text("{\nadmin off\n}\nhttp:// {\nbind unix/socket\nencode gzip\n"
                                 "file_server browse\n}\n")
    run(*RECORD, "--", "sh", "-ec", """
        usr/bin/caddy run & until [ -S socket ]; do sleep 0.1; done
        curl -s --compressed --unix-socket socket 'http://localhost/usr/?[1-3000]' >/dev/null
        kill $!; wait""")
    db = load("perf.data", "--inline")
    named = db.value("SELECT avg(symbol IS NOT NULL) FROM samples WHERE comm = 'caddy' AND ip > 0")
    frames = db.rows("""SELECT DISTINCT ip, s.symbol, file || ':' || line FROM samples AS s
                        JOIN stack_frames USING (stack_id)
                        WHERE depth = 0 AND s.dso GLOB '*/caddy' AND file IS NOT NULL""")
    # The tool takes .text for the start of Go's code, but the C linker has put its own first.
    run("objcopy", "-O", "binary", "-j", ".gopclntab", "usr/bin/caddy", "table")
    shift = int.from_bytes(Path("table").read_bytes()[24:32], "little") - text_of("usr/bin/caddy")
    answers = run("go", "tool", "addr2line", "usr/bin/caddy",
                  input="".join(f"{ip - shift:#x}\n" for ip, *_ in frames)).stdout.splitlines()
    print(f"{named:.2%} named, {len(frames)} addresses compared")
    assert named >= 0.99 and len(frames) > 300
    assert [tuple(frame[1:]) for frame in frames] == list(zip(answers[::2], answers[1::2]))


# A script in which $SETTING stands for the advice, and part of a name that must then appear.
RUNTIMES = {
    "PHP": ("""printf '%s\\n' opcache.enable_cli=1 opcache.jit_buffer_size=8M $SETTING >php.ini
        echo '<?php function hot() { for ($i = $x = 0; $i < 2e8; $i++) $x ^= $i; } hot();' >a.php
        php -c php.ini -d opcache.jit=tracing -d opcache.file_update_protection=0 \\
            a.php""", "hot"),
    "Erlang": ("""printf '%s\\n' '-module(a).' '-export([main/0]).' 'main() -> hot(500000000).' \\
            'hot(0) -> halt();' 'hot(N) -> hot(N - 1).' >a.erl
        erlc a.erl; $SETTING erl -noshell -s a main""", "hot"),
    "Mono": ("""echo 'class A { static int Hot() { int x = 0; for (int i = 0; i < 1e9; i++) x ^= i;
            return x; } static void Main() { Hot(); } }' >a.cs
        mcs a.cs; $SETTING mono a.exe""", "Hot"),
    "PostgreSQL": (f"""mkdir /tmp/data; chown postgres /tmp/data; cd /tmp/data
        {POSTGRES}/initdb --no-sync --no-locale db >/dev/null
        printf '%s\\n' jit_above_cost=0 $SETTING >>db/postgresql.conf
        echo 'SELECT sum(n % 7 * n % 11 + n / 3) FROM generate_series(1, 3000000) AS n' |
            {POSTGRES}/postgres --single -D db postgres""", "evalexpr"),
}


def jit_names(db):
    return db.column("""SELECT f.symbol FROM samples JOIN stack_frames AS f USING (stack_id)
                        WHERE depth = 0 AND kind = 'jit'""")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_setting_for_a_runtime_names_its_code(runtime):
    script, hot = RUNTIMES[runtime]

    def record(setting):
        run(*RECORD, "--", *isolated("sh", "-ec", script.replace("$SETTING", setting)))
        return jit_names(load("--force", "perf.data"))

    assert not any(record(""))
    names = record(setting_in(remedy_for(runtime=runtime)))
    assert sum(hot in (name or "") for name in names) > 30


def test_the_command_for_a_jvm_names_its_code():
    Path("Busy.java").write_text("""class Busy {
        static long hot(long x) { for (int i = 0; i < 100000; i++) x = x * 31 + i; return x; }
        public static void main(String[] words) throws Exception {
            for (long x = 1, round = 0; x != 0; x = hot(x) | 1)
                if (round++ == 5000) new java.io.File("warm").createNewFile();
        } }""")
    with background(*isolated(DEBIAN_JAVA, "Busy.java"), stdout=subprocess.DEVNULL) as container:
        wait_for(Path("warm").exists, 300)
        pid = int(run("pgrep", "-P", container.pid).stdout)
        run(*RECORD, "--call-graph", "fp", "-p", pid, "--duration", 1)
        assert not any(jit_names(load("perf.data")))
        command = re.search("`(jcmd .*?)`", remedy_for(runtime="Java"))[1]
        run("nsenter", "--mount", "--pid", "--target", pid, *command.split())
        names = jit_names(load("--force", "perf.data"))
    assert sum("Busy." in (name or "") for name in names) > 0.9 * len(names) > 0
