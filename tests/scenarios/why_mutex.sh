#!/bin/sh
# Two workers wait for a mutex, beside 64 threads that wait for work.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

take_precedence
create victim
record_why
inside victim ledger "${LEDGER_MS:-1500}" >lived
stop_recording
