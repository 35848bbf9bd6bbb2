#!/bin/sh
# A compressor may use a fifth of a CPU.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

take_precedence
create victim
limit victim 20000
record_why
for_seconds 1.5 victim gzip </dev/zero >/dev/null
stop_recording
