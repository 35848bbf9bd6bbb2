#!/bin/sh
# Sleeps of known lengths: inside the recording, across its ends, and ending on another CPU.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

mkdir "$top/sleeper" "$top/deep" "$top/early" "$top/late" "$top/wanderer"
act enter "$top/early" ready asleep idle 600000 &
early=$!
trap 'kill $early ${late:-}' EXIT
await_file asleep

start_recording -G "$PARENT" --call-graph auto -F 99 --off-cpu
act enter "$top/late" idle 600000 &
late=$!
act enter "$top/deep" deep-nap 100 &
act pin 0 enter "$top/wanderer" ready wandering nap 1000 >wanderer &
wanderer=$!
act enter "$top/sleeper" repeat 10 nap 100 nap 1000 >sleeper &
sleeper=$!
await_file wandering
taskset -p -c 1 "$wanderer"
wait "$sleeper" "$wanderer"
stop_recording
