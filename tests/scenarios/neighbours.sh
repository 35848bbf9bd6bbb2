#!/bin/sh
# A victim and a hog share CPU 1, while a busier bystander has CPU 0.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

# usage: line_up CPU CGROUP MS. Opening the FIFO holds it back until all are in place.
line_up() {
	rm -f in_place
	act pin "$1" enter "$top/$2" ready in_place ready gate spin "$3" &
	spinners="${spinners:-} $!"
	await_file in_place
}

take_precedence
mkdir "$top/victim" "$top/hog" "$top/bystander"
mkfifo gate
taskset -p -c 0 $$
start_recording -a -F 99 --waits
for _ in 1 2 3; do
	line_up 0 bystander 2500
done
line_up 1 hog 2500
line_up 1 victim 1500
# shellcheck disable=SC2086 # several words
wait $spinners 3<>gate
stop_recording
rm gate
write_usage victim hog
