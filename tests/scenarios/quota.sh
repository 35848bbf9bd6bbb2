#!/bin/sh
# A hog with a quota of a fifth of a CPU: first alone, then beside a neighbour.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/alone" "$top/beside" "$top/neighbour"
limit alone 20000
limit beside 20000

hog() {
	act pin 1 enter "$top/$1" enter "$CPU_CGROUPS$PARENT/$1" spin 1500
	awk -v name="$1" '$1 == "throttled_usec" { print name, $2 "000" }
		$1 == "throttled_time" { print name, $2 }' \
		"$CPU_CGROUPS$PARENT/$1/cpu.stat" >>throttled
}

start_recording -a -F 99 --waits
hog alone
act pin 1 enter "$top/neighbour" spin 60000 &
neighbour=$!
hog beside
kill "$neighbour"
wait "$neighbour" || true
stop_recording
