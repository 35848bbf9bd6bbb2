#!/bin/sh
# For guests only: CPU 1 goes and comes back during a recording, or is new to it.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$online' EXIT

# usage: record NAME STATE_AT_START PAUSE OPTION...    The work starts once CPU 1 has settled.
record() {
	name=$1 pause=$3
	mkdir "$top/$name"
	echo "$2" >$online
	shift 3
	cgrec -F 199 --interval 200 -o "$name.data" "$@" -- sh -c "
		echo 0 >$online; sleep $pause; echo 1 >$online; sleep 0.4
		act pin 1 enter $top/$name fault 3000 spin 600; true"
	write_usage "$name"
}

record back 1 1.5 -a -z
record blink 1 0 -a -e cpu-clock,major-faults
record new 0 0 -G "$PARENT/new" --bpf-counter-events ''
record command 0 0
