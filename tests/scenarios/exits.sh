#!/bin/sh
# Processes that exit with much memory to give back, recorded in both modes that copy stacks.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

mkdir "$top/brief"
for mode in auto dwarf; do
	cgrec -G "$PARENT" -F 299 --call-graph $mode --no-counters -o $mode.data -- \
		sh -c "for _ in \$(seq ${EXITS:-20}); do act enter $top/brief hold 4000; done"
done
