#!/bin/sh
# Twenty tenants that are gone by the load, and one cgroup that is not.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/survivor"
write_steal
cgrec -a -- sh -c "act enter $top/survivor spin 1000 && tenants $top/tenants 20 ${TENANT_SECONDS:-3}"
write_steal
write_usage survivor
cganalyze load perf.data
