#!/bin/sh
# Sleeps whose callers and wakers are known, and one that spans many intervals.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

for name in pipe unix tcp stall; do
	mkdir "$top/$name-reader" "$top/$name-writer"
done
mkdir "$top/timer" "$top/hog" "$top/callers" "$top/early"
act enter "$top/early" ready asleep nap 600000 &
early=$!
trap 'kill $early' EXIT
await_file asleep

start_recording -G "$PARENT" --call-graph auto -F 99 --off-cpu --interval 200
handoffs pipe "$top/stall-reader" "$top/stall-writer" 1 1500 &
stall=$!
for kind in pipe unix tcp; do
	handoffs $kind "$top/$kind-reader" "$top/$kind-writer" 10 20
done
act pin 0 enter "$top/hog" spin 400 &
hog=$!
act pin 0 enter "$top/timer" repeat 30 nap 10
wait "$hog"
sh -c 'echo 0 >"$0/cgroup.procs" && exec handoffs callers 25 10000 30000' "$top/callers" >callers
wait "$stall"
stop_recording
