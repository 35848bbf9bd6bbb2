#!/bin/sh
# One thread in each kind of wait.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

create victim
record_why
inside victim sleepers 700
stop_recording
