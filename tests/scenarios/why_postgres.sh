#!/bin/sh
# PostgreSQL under pgbench, first undisturbed, then while a session locks a table again and again.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
PGHOST=$(mktemp -d)
export PGHOST PGUSER=postgres
chown postgres "$PGHOST"

as_postgres() {
	inside victim env -C "$PGHOST" setpriv --reuid=postgres --regid=65534 --clear-groups "$@"
}

take_precedence
create victim clients
as_postgres initdb --no-sync --no-locale db >/dev/null
as_postgres pg_ctl -s -D db -l log -o "-k $PGHOST -h '' -F" start
trap 'as_postgres pg_ctl -s -D db stop; rm -r "$PGHOST"' EXIT
pgbench -i -q 2>/dev/null

record_why -o calm.data
inside clients pgbench -n -S -c 8 -R 500 -T 2 >/dev/null
stop_recording

record_why
inside clients pgbench -n -S -c 8 -R 500 -T 2 >/dev/null &
clients=$!
for _ in 1 2 3; do
	inside clients psql -qc 'LOCK pgbench_accounts; SELECT pg_sleep(0.4)' >/dev/null
	sleep 0.1
done
wait "$clients"
stop_recording
