#!/bin/sh
# For guests only: runc runs a program that exists nowhere but in its container.
# The guest has another program at that path.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
bundle=$(mktemp -d)
mkdir -p "$bundle/rootfs/app" /app
cp -RL /lib /lib64 "$bundle/rootfs"
cp /usr/local/bin/act "$bundle/rootfs/app/server"
cp /usr/local/bin/pingpong /app/server
cat >"$bundle/config.json" <<END
{
	"ociVersion": "1.0.2",
	"root": { "path": "rootfs" },
	"process": { "cwd": "/", "args": ["/app/server", "count", "400", "nap", "300"] },
	"mounts": [{ "destination": "/proc", "type": "proc", "source": "proc" }],
	"linux": {
		"cgroupsPath": "$PARENT/docker-$id.scope",
		"namespaces": [{ "type": "pid" }, { "type": "mount" }, { "type": "cgroup" }]
	}
}
END
cgrec -a --off-cpu -- runc run --no-pivot --bundle "$bundle" "$id"
rm -r "$bundle"
