#!/bin/sh
# For guests only: the recorder is killed while it compresses and follows a tracepoint.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

start_recording -a -z -F 99 -e cpu-clock,cgroup:cgroup_mkdir/period=1/ --interval 100 \
	--counters cpu-clock,sched:sched_process_exit
mkdir "$top/worker"
act idle 1 enter "$top/worker" spin 1500
sleep 1
kill -9 "$recorder"
echo >stop
rm stop
write_usage worker
