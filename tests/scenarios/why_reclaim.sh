#!/bin/sh
# A search keeps reading a file that does not fit into its pod's memory. For guests only.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

use_memory_and_io
create pod
[ "$memory" != "$top" ] || echo +memory +io >"$top/pod/cgroup.subtree_control"
create pod/victim
limit_memory pod 4194304
dd if=/dev/zero of=/disk/index bs=1M count=6 oflag=direct
record_why --call-graph fp
inside pod/victim cat /disk/index /disk/index /disk/index /disk/index >/dev/null
stop_recording
rm /disk/index
