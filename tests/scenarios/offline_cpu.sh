#!/bin/sh
# For guests only: one recording starts with a CPU offline, and another sees it go.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$online' EXIT
mkdir "$top/during" "$top/without"
cgrec -a -F 99 --off-cpu --waits -o during.data -- sh -c "
	act pin 1 enter $top/during spin 700
	echo 0 >$online
	act enter $top/during spin 700"
cgrec -a -F 99 --off-cpu --waits -o without.data -- act enter "$top/without" spin 700 nap 100
write_usage during without
