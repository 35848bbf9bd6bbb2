#!/bin/sh
# Cgroup v1 lets a cgroup be renamed, with all below it.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

mkdir -p "$top/before/child"
cgrec -a -F 99 -- sh -c "
	act enter $top/before/child spin 200
	mv $top/before $top/after
	act enter $top/after/child spin 200
	cat $top/after/child/cpuacct.usage >billed
	rmdir $top/after/child $top/after"
