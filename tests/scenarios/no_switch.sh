#!/bin/sh
# A task that holds its CPU from before the recording until after it.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/hog"
act pin 1 enter "$top/hog" ready spinning spin 600000 &
hog=$!
trap 'kill $hog' EXIT
await_file spinning
taskset -c 0 cgrec -a -F 99 --interval 200 --duration 1
