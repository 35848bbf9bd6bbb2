#!/bin/sh
# A job waits for a file lock that another cgroup holds.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

take_precedence
create victim holder
record_why
inside holder flock lock sh -c ': >held; exec sleep 1' &
holder=$!
await_file held
inside victim flock lock true
wait "$holder"
stop_recording
