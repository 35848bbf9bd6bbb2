#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: mounts cgroups as $layout says, runs /job.sh in /results, and leaves
# that folder on the disk as a tar archive.
#   v2    cgroup2 alone, with the cpu controller enabled
#   bare  cgroup2 alone, with no controller enabled
#   v1    perf_event on a hierarchy of its own
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin HOME=/results/home
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
hostname "${name:-guest}"
for module in /modules/*.ko; do
	insmod "$module"
done

if [ "${layout:-v2}" != v1 ]; then
	export CGROUPS=/sys/fs/cgroup CPU_CGROUPS=/sys/fs/cgroup
	mount -t cgroup2 cgroup2 "$CGROUPS"
	# Until a controller is enabled, these kernels give every sample the root's id.
	[ "$layout" = bare ] || echo +cpu >"$CGROUPS/cgroup.subtree_control"
else
	export CGROUPS=/sys/fs/cgroup/perf_event,cpuacct CPU_CGROUPS=/sys/fs/cgroup/cpu
	mount -t tmpfs tmpfs /sys/fs/cgroup
	# With cpuacct beside it, tests can ask the kernel what a perf_event cgroup has used.
	for controllers in perf_event,cpuacct cpu devices freezer; do
		mkdir "/sys/fs/cgroup/$controllers"
		mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
	done
fi

mkdir -p "$HOME"
cd /results || exit
sh -eu /job.sh >log 2>&1 </dev/null
echo $? >status
tar -cf /dev/vda .
sync
reboot -f
