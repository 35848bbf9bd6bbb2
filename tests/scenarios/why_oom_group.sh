#!/bin/sh
# As on Kubernetes, an OOM kill ends every process of the container. For guests with cgroup v2.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

use_memory_and_io
create victim
limit_memory victim 8388608
echo 1 >"$top/victim/memory.oom.group"

act_inside() {
	inside victim sh -c 'echo $$ >>pids; exec act "$@"' act "$@"
}

start_recording -G "$PARENT" --call-graph fp --resources
for name in first second; do
	act_inside ready $name idle 600000 &
	await_file $name
done
act_inside fault 100000 || : # the kernel kills it
while [ -n "$(cat "$top/victim/cgroup.procs")" ]; do
	sleep 0.05
done
stop_recording
