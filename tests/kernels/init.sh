#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It moves to the root disk if there is one, mounts cgroups as $layout
# says, runs /job.sh in /results, and leaves that folder on the first disk as a tar archive.
#   v2       cgroup2 alone, with the cpu controller enabled
#   bare     cgroup2 alone, with no controller enabled
#   v1       perf_event on a hierarchy of its own
#   systemd  becomes the first process, mounts cgroup2, and runs the job as a service
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/busybox HOME=/results/home
export CGROUPS=/sys/fs/cgroup CPU_CGROUPS=/sys/fs/cgroup

mount_basics() {
	/bin/busybox mkdir -p /busybox /proc /sys /dev /tmp /run /var/tmp /disk /results
	/bin/busybox --install -s /busybox
	[ -e /bin/sh ] || ln -s busybox /bin/sh
	chmod 1777 /tmp /var/tmp
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mount -t devtmpfs devtmpfs /dev
	mount -t tracefs tracefs /sys/kernel/tracing
	mkdir -p /dev/shm /dev/pts
	ln -sfn /proc/self/fd /dev/fd
}

move_to_root_disk() {
	mkdir /next
	mount -t ext4 -o noatime /dev/vdc /next
	cp -a /usr /etc /next
	for entry in /*; do
		case $entry in
		/next | /usr | /etc | /busybox | /proc | /sys | /dev | /modules) ;;
		*) [ -L "$entry" ] || cp -a "$entry" /next ;;
		esac
	done
	exec switch_root /next /init root
}

mount_cgroups() {
	if [ "$layout" != v1 ]; then
		mount -t cgroup2 cgroup2 "$CGROUPS"
		# Until a controller is enabled, these kernels give every sample the root's id.
		[ "$layout" = bare ] || echo +cpu >"$CGROUPS/cgroup.subtree_control"
		return
	fi
	CGROUPS=/sys/fs/cgroup/perf_event,cpuacct CPU_CGROUPS=/sys/fs/cgroup/cpu
	mount -t tmpfs tmpfs /sys/fs/cgroup
	# With cpuacct beside it, tests can ask the kernel what a perf_event cgroup has used.
	for controllers in perf_event,cpuacct cpu devices freezer; do
		mkdir "/sys/fs/cgroup/$controllers"
		mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
	done
}

run_job() {
	mkdir -p "$HOME"
	cd /results || exit
	/bin/sh -eu /job.sh >log 2>&1 </dev/null
	echo $? >status
	busybox tar -cf /dev/vda .
	busybox sync /dev/vda
	busybox reboot -n -f
}

[ "${1:-}" != job ] || run_job
mount_basics
if [ "${1:-}" != root ]; then
	for module in /modules/*.ko; do
		insmod "$module"
	done
	[ ! -e /dev/vdc ] || move_to_root_disk
fi
hostname "${name:-guest}"
busybox ip link set lo up
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t ext4 /dev/vdb /disk
chmod 1777 /disk
[ "${1:-}" != root ] || mount -t tmpfs -o size=100%,mode=755 tmpfs /results
if [ "${layout:=v2}" = systemd ]; then
	: >/etc/machine-id
	# The programs may be under /tmp, which systemd would empty.
	mkdir -p /etc/tmpfiles.d && : >/etc/tmpfiles.d/tmp.conf
	exec /lib/systemd/systemd --unit=job.service
fi
mount_cgroups
run_job
