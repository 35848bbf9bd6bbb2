#!/bin/sh
# A container outgrows its pod's memory, and is removed at once. For guests only.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

use_memory_and_io
create pod
[ "$memory" != "$top" ] || echo +memory >"$top/pod/cgroup.subtree_control"
limit_memory pod 8388608
start_recording -G "$PARENT" --call-graph fp --resources -e page-faults -c 50
create pod/victim
inside pod/victim sh -c 'echo $$ >pid; exec act fault 100000' || :
rmdir "$top/pod/victim"
stop_recording
