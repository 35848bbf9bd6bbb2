#!/bin/sh
# Twenty tenants that are gone by the load, and one cgroup that is not.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/survivor"
write_steal
# A guest that waits for its host cannot keep up with the default rate.
cgrec -a ${GUEST_HZ:+-F "$GUEST_HZ"} -- \
	sh -c "act enter $top/survivor spin 1000 && tenants $top/tenants 20 ${TENANT_SECONDS:-3}"
write_steal
write_usage survivor
cganalyze load perf.data
