# shellcheck shell=sh
# What the why_*.sh scenarios share. Each plants one cause, and most call its sufferer `victim`.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

memory=$top

# For guests only: gives the cgroups that are created afterwards the memory and I/O controllers.
use_memory_and_io() {
	if [ "$CPU_CGROUPS" = "$CGROUPS" ]; then
		echo +memory +io >"$CGROUPS/cgroup.subtree_control"
		echo +memory +io >"$top/cgroup.subtree_control"
		return
	fi
	if mkdir /sys/fs/cgroup/memory 2>/dev/null; then
		mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory
	fi
	memory=/sys/fs/cgroup/memory$PARENT
}

create() {
	for name; do
		mkdir -p "$top/$name" "$memory/$name"
	done
}

# usage: limit_memory CGROUP BYTES
limit_memory() {
	if [ "$memory" = "$top" ]; then
		echo "$2" >"$top/$1/memory.max"
	else
		echo "$2" >"$memory/$1/memory.limit_in_bytes"
	fi
}

# usage: inside CGROUP COMMAND...
inside() (
	for hierarchy in "$CPU_CGROUPS$PARENT" "$memory" "$top"; do
		[ ! -d "$hierarchy/$1" ] || echo 0 >"$hierarchy/$1/cgroup.procs"
	done
	shift
	exec "$@"
)

# usage: for_seconds SECONDS CGROUP COMMAND...; ends the command if it takes longer
for_seconds() {
	seconds=$1 name=$2
	shift 2
	inside "$name" timeout "$seconds" "$@" || :
}

# shellcheck disable=SC2120
record_why() {
	start_recording -G "$PARENT" --call-graph auto -F 199 --why "$@"
}
