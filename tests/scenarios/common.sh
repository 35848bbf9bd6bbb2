# shellcheck shell=sh
# A scenario runs under `sh -eu`, on the host or in a guest, in an empty folder where it leaves
# recordings and what really happened. cgrec and the workloads are on its PATH.
#   PARENT      a cgroup of its own, as a path below the mount $CGROUPS, which holds perf_event
#   CPU_CGROUPS the mount that holds the cpu controller; it has a PARENT too
top=$CGROUPS$PARENT

# The nanoseconds that the kernel has billed a cgroup.
billed() {
	if [ -e "$top/$1/cpuacct.usage" ]; then
		cat "$top/$1/cpuacct.usage"
	else
		sed -n 's/^usage_usec \(.*\)/\1000/p' "$top/$1/cpu.stat"
	fi
}

write_usage() {
	for name; do
		echo "$name $(billed "$name")"
	done >>usage
}

# Call before and after: cpu-clock includes the time that a hypervisor took, and cpu.stat does not.
write_steal() {
	awk '$1 == "cpu" { print $9 }' /proc/stat >>steal
}

await_file() {
	until [ -e "$1" ]; do
		sleep 0.05
	done
}

await_recording() {
	until [ -e recording ]; do
		kill -0 "$recorder"
		sleep 0.05
	done
}

# Starts cgrec with these options, and returns once it records.
start_recording() {
	rm -f recording stop
	mkfifo stop
	cgrec "$@" -- sh -c ': >recording; read -r _ <stop' &
	recorder=$!
	await_recording
}

stop_recording() {
	echo >stop
	rm stop
	wait "$recorder"
}

# usage: limit CGROUP QUOTA_US, of a period of 100 ms
limit() {
	if [ "$CPU_CGROUPS" = "$CGROUPS" ]; then
		echo +cpu >"$top/cgroup.subtree_control"
		echo "$2 100000" >"$top/$1/cpu.max"
	else
		mkdir "$CPU_CGROUPS$PARENT/$1"
		echo "$2" >"$CPU_CGROUPS$PARENT/$1/cpu.cfs_quota_us"
	fi
}

# Keeps whatever else runs on the machine out of the picture. `nice` counts only within a session.
take_precedence() {
	if [ -e "$CPU_CGROUPS$PARENT/cpu.shares" ]; then
		echo 262144 >"$CPU_CGROUPS$PARENT/cpu.shares"
		echo 0 >"$CPU_CGROUPS$PARENT/cgroup.procs"
	elif [ -e "$top/cpu.weight" ]; then
		echo 10000 >"$top/cpu.weight"
		mkdir "$top/script"
		echo 0 >"$top/script/cgroup.procs"
	fi
}
