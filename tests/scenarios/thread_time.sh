#!/bin/sh
# Threads that outlive the recording: in a storm of switches, napping, idle, and short of CPU.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

mkdir "$top/ping" "$top/pong" "$top/napper" "$top/idler" "$top/spinner"
taskset -c 1 pingpong "$top/ping" "$top/pong" 1000000000 &
started=$!
trap 'kill $started' EXIT
act pin 0 enter "$top/napper" ready napping repeat 1000000 nap 3 &
started="$started $!"
act enter "$top/idler" ready idling idle 600000 &
started="$started $!"
act pin 0 enter "$top/spinner" ready spinning spin 600000 &
started="$started $!"
act pin 0 enter "$CGROUPS" ready unplaced spin 600000 &
started="$started $!"
for file in napping idling spinning unplaced; do
	await_file $file
done
until grep -q . "$top/ping/cgroup.procs" && grep -q . "$top/pong/cgroup.procs"; do
	sleep 0.05
done

cgrec -G "$PARENT" --call-graph auto -F 99 --off-cpu --waits --duration "${TENANT_SECONDS:-2.5}"
