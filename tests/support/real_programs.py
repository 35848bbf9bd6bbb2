"""Work for programs as Debian builds them: without frame pointers, and stripped.

Each script runs under `sh -eu` in an empty folder, on the host or in a guest. SCALE stretches it.
The servers listen on Unix sockets only.
"""
from typing import NamedTuple


class Program(NamedTuple):
    comm: str  # a GLOB for the processes that are judged
    script: str
    setup: str = ""
    least_percent: float = 97


PACKAGES = ["redis-server", "nginx-light", "postgresql", "python3", "g++", "ripgrep", "nodejs",
            "golang-go", "util-linux"]
# With its path, because a guest's shell has a lesser setpriv built in.
POSTGRES = ("/usr/bin/setpriv --reuid=postgres --regid=65534 --clear-groups "
            '"$(echo /usr/lib/postgresql/*/bin)"')

PROGRAMS = {
    "redis": Program("redis-server", """
        redis-server --port 0 --unixsocket socket --save '' >/dev/null &
        until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.1; done
        redis-benchmark -s socket -n $((4000 * SCALE)) -P 8 -q \
            -t set,lpush,zadd,lrange_100 >/dev/null
        redis-cli -s socket shutdown; wait"""),
    "nginx": Program("nginx", """
        /usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr &
        until [ -S socket ]; do sleep 0.1; done
        /usr/bin/python3 client.py $((100 * SCALE))
        kill -QUIT $!; wait""", """
        cat >nginx.conf <<END
        daemon off; user root; pid pid; events {}
        http { access_log off; gzip on; gzip_types *; client_body_temp_path t; proxy_temp_path t;
               fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
               server { listen unix:$PWD/socket; root $PWD; } }
END
        seq 5000 >page
        cat >client.py <<'END'
import socket, sys
for _ in range(int(sys.argv[1])):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect("socket")
        server.sendall(b"GET /page HTTP/1.1\\r\\nHost: a\\r\\nAccept-Encoding: gzip\\r\\n"
                       b"Connection: close\\r\\n\\r\\n")
        while server.recv(65536):
            pass
END"""),
    "postgres": Program("postgres", f"""
        data=$(mktemp -d); trap 'rm -r "$data"' EXIT; chown postgres "$data"; cd "$data"
        {POSTGRES}/initdb --no-sync --no-locale db >/dev/null
        {POSTGRES}/pg_ctl -s -D db -l log -o "-k $data -h '' -F" start
        {POSTGRES}/pgbench -h "$data" -i -q postgres 2>/dev/null
        {POSTGRES}/pgbench -h "$data" -c 2 -t $((60 * SCALE)) postgres >/dev/null 2>&1
        {POSTGRES}/pg_ctl -s -D db stop"""),
    "python": Program("python3", """
        /usr/bin/python3 -c "
import ast, inspect, json, re, zlib, argparse
for _ in range($SCALE):
    text = ast.unparse(ast.parse(inspect.getsource(argparse)))
    zlib.compress(json.dumps(sorted(re.findall('[a-z]+', text))).encode())"
        """),
    "c++": Program("cc1plus", 'g++ -O2 -S -DSCALE="$SCALE" words.cc', """
        cat >words.cc <<'END'
#include <map>
#include <string>
#if SCALE > 1
#include <regex>
bool is_word(const std::string &text) { return std::regex_match(text, std::regex("[a-z]+")); }
#endif
int count(std::map<std::string, int> &words, const char *word) { return ++words[word]; }
END"""),
    "rust": Program("rg", r"""
        for _ in $(seq "$SCALE"); do
            rg -j2 -c '\w+_\w+\s*\(\w{3,}' /usr/include >/dev/null
        done"""),
    "go": Program("gofmt", """
        for _ in $(seq "$SCALE"); do /usr/bin/gofmt -l /usr/share/go/src/go/types/*.go; done"""),
    "node": Program("node*", """
        node -e "
const tree = n => n ? {left: tree(n - 1), right: tree(n - 1), name: 'n' + n} : null;
const size = t => t ? 1 + size(t.left) + size(t.right) + /[0-9]+/.exec(t.name).length : 0;
for (let i = 0; i < 15 * $SCALE; i++) size(JSON.parse(JSON.stringify(tree(12))));"
        """, least_percent=98),
}


def recording_script(program, scale, recorder="cgrec"):
    return (f"{program.setup}\ncat >work.sh <<'END_OF_WORK'\n{program.script}\nEND_OF_WORK\n"
            f"SCALE={scale} {recorder} -- sh -eu work.sh\n")


def endings(db, comm="*"):
    """How many of those processes' samples have each ending."""
    return dict(db.rows("""SELECT ending, count(*) FROM samples JOIN stacks USING (stack_id)
                           WHERE event != 'offcpu-time' AND comm GLOB ? GROUP BY 1""", comm))


def percent_whole(counts):
    return 100 * counts.get("root", 0) / sum(counts.values())
