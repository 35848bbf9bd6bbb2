#!/bin/sh
# nginx under a quota, Redis beside a compressor, a Python client of a Redis that is blocked by a
# script, and a Go program on its own.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

seq 20000 >page
cat >nginx.conf <<END
daemon off; user root; pid pid; worker_processes 2; thread_pool default threads=16; events {}
http { access_log off; gzip on; gzip_types *; client_body_temp_path t; proxy_temp_path t;
       fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
       server { listen unix:$PWD/web; root $PWD; } }
END
cat >client.py <<'END'
import socket, sys, time

def ask(server, request):
    server.sendall(request)
    server.recv(1 << 20)

end = time.monotonic() + 1.5
while time.monotonic() < end:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        ask(server, sys.argv[2].replace("|", "\r\n").encode())
END

take_precedence
create nginx redis hog load client go
limit nginx 10000
record_why

for_seconds 2 nginx /usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr &
server=$!
await_file web
inside load /usr/bin/python3 client.py web 'GET /page HTTP/1.1|Host: a|Accept-Encoding: gzip||' || :
wait "$server"

inside redis taskset -c 1 redis-server --port 0 --unixsocket cache --save '' >/dev/null &
server=$!
await_file cache
for_seconds 2 hog taskset -c 1 xz </dev/zero >/dev/null &
hog=$!
inside client taskset -c 0 /usr/bin/python3 client.py cache 'EVAL "for i = 1, 3e6 do end" 0|'
redis-cli -s cache shutdown
wait "$server" "$hog"

inside go /usr/bin/gofmt -l /usr/share/go/src/go/types/*.go
stop_recording
