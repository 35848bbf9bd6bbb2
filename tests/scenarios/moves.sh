#!/bin/sh
# Tasks that change cgroups without a context switch.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/entered" "$top/from" "$top/to"
start_recording -a -F 99 --interval 60000
write_steal
act idle 1000 enter "$top/entered" spin 1000

act pin 1 enter "$top/from" ready spinning spin 60000 &
spinner=$!
taskset -c 0 sh -c "until [ -e spinning ]; do sleep 0.05; done
	sleep 1
	echo $spinner >$top/to/cgroup.procs
	sleep 1"
kill "$spinner"
wait "$spinner" || true
write_steal
stop_recording
write_usage entered from to
