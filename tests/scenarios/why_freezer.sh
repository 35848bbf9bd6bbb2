#!/bin/sh
# A container is paused in the middle of its work. For guests only.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

create victim
switch=$top/victim/cgroup.freeze frozen=1 thawed=0
if [ ! -e "$switch" ]; then
	freezer=$(mktemp -d)
	mount -t cgroup -o freezer cgroup "$freezer"
	mkdir "$freezer/victim"
	switch=$freezer/victim/freezer.state frozen=FROZEN thawed=THAWED
fi
record_why --call-graph fp
inside victim sh -c 'echo $$ >new; mv new pid; while :; do :; done' &
await_file pid
[ -z "${freezer-}" ] || cat pid >"$freezer/victim/cgroup.procs"
echo $frozen >"$switch"
sleep 1
echo $thawed >"$switch"
kill "$(cat pid)"
stop_recording
