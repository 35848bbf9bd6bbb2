#!/bin/sh
# A compressor shares its CPU with a checksum job, while a bystander keeps another CPU busy.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

take_precedence
create victim hog bystander
record_why
for_seconds 1.2 hog taskset -c 1 sha256sum /dev/zero &
hog=$!
for_seconds 1.2 bystander taskset -c 0 md5sum /dev/zero &
bystander=$!
for_seconds 1 victim taskset -c 1 gzip </dev/zero >/dev/null
wait "$hog" "$bystander"
stop_recording
