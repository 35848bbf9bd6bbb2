#!/bin/sh
# The same work under two recorders at once: one counts through BPF, the other does not.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir -p "$top/a/below" "$top/b"
events=cpu-clock,context-switches,page-faults,cpu-migrations
# While a hardware event samples them too, ordinary counters on Linux 6.1 count too much.
select="-e cpu-clock -F 99 --counters $events -G $PARENT/a,$PARENT/a/below,$PARENT/b"
# shellcheck disable=SC2086 # several words
cgrec $select -o bpf.data -- \
	cgrec $select -o mixed.data --bpf-counter-events cpu-migrations -- sh -c "
	act enter $top/a spin 1000 fault 3000 &
	act enter $top/a/below spin 1000 fault 500 &
	wait
	act enter $top/b repeat 500 idle 1 fault 1000"
