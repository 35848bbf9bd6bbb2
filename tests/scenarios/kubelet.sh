# shellcheck shell=sh
# For guests only: makes the cgroups of a Kubernetes node, and under $host the files that name them.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

host=/tmp/host
mkdir -p $host/var/log/pods $host/var/log/containers

digest() {
	echo "$1" | sha256sum | cut -c 1-64
}

make_cgroup() {
	mkdir -p "$top/$1"
	stat -c "/$1 %i" "$top/$1" >>ids
}

# usage: container NAMESPACE POD NAME. Does kubelet's part, and prints the cgroup.
container() {
	uid=$(digest "$2" | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
	id=$(digest "$2/$3")
	slice=kubepods.slice/kubepods-pod$(echo "$uid" | tr - _).slice
	mkdir -p "$host/var/log/pods/$1_$2_$uid" "$top/$slice"
	: >"$host/var/log/containers/$2_$1_$3-$id.log"
	echo "${CONTROLLERS:=+cpu}" >"$top/kubepods.slice/cgroup.subtree_control"
	echo "$CONTROLLERS" >"$top/$slice/cgroup.subtree_control"
	make_cgroup "$slice/cri-containerd-$id.scope"
	echo "$slice/cri-containerd-$id.scope"
}

# usage: launch CGROUP COMMAND...
launch() {
	(echo 0 >"$top/$1/cgroup.procs" && shift && exec "$@") &
}
