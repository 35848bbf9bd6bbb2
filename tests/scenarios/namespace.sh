#!/bin/sh
# For guests only: cgrec runs in a runc container with a cgroup namespace, and sees the host at work.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

# Debian's default of 3 asks for CAP_SYS_ADMIN.
echo 2 >/proc/sys/kernel/perf_event_paranoid
bundle=$(mktemp -d)
mkdir -p "$bundle/rootfs" "$top/outside"
cp -RL /lib /lib64 /bin/busybox /usr/local/bin/cgrec "$bundle/rootfs"
mkfifo stop
capabilities='["CAP_BPF", "CAP_PERFMON", "CAP_DAC_READ_SEARCH", "CAP_SYSLOG", "CAP_IPC_LOCK"]'
cat >"$bundle/config.json" <<END
{
	"ociVersion": "1.0.2",
	"root": { "path": "rootfs" },
	"process": {
		"cwd": "/out",
		"args": ["/cgrec", "-a", "-F", "99", "--no-keep-files", "--",
			"/busybox", "sh", "-c", ": >recording; read -r _ <stop"],
		"capabilities": {
			"bounding": $capabilities, "permitted": $capabilities, "effective": $capabilities
		}
	},
	"mounts": [
		{ "destination": "/proc", "type": "proc", "source": "proc" },
		{ "destination": "/sys", "type": "sysfs", "source": "sysfs" },
		{ "destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup" },
		{ "destination": "/out", "source": "$PWD", "options": ["bind"] }
	],
	"linux": {
		"cgroupsPath": "$PARENT/recorder",
		"namespaces": [{ "type": "mount" }, { "type": "cgroup" }]
	}
}
END
runc run --no-pivot --bundle "$bundle" recorder &
recorder=$!
await_recording
mkdir "$top/born"
act enter "$top/outside" spin 100 enter "$top/born" spin 100
rmdir "$top/born"
stop_recording
rm -r "$bundle"
