#!/bin/sh
# A database commits beside a bulk writer on the same disk. For guests with a slow disk only.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

use_memory_and_io
create victim backup idler
sqlite3 /disk/orders.db 'CREATE TABLE orders (item)'
record_why --call-graph fp
inside idler dd if=/dev/zero of=/disk/note bs=4k count=1 oflag=direct
inside backup taskset 1 sh -c 'until [ -e committed ]; do
	dd if=/dev/zero of=/disk/backup bs=2M count=4 oflag=direct conv=notrunc
done' &
backup=$!
await_file /disk/backup
yes 'INSERT INTO orders VALUES (1);' | head -n 2 | inside victim taskset 2 sqlite3 /disk/orders.db
: >committed
wait "$backup"
stop_recording
rm /disk/backup
