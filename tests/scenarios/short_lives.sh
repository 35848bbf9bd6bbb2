#!/bin/sh
# Cgroups that are born and die between two intervals, and one that lies deep.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
deep=2/3/4/5/6/7/8/9/10/11/12/13/14
start_recording -a -F 99 --interval 60000
write_steal
short_lives "$top" 200 50 >usage
mkdir -p "$top/$deep"
act idle 1 enter "$top/$deep" spin 1000
write_steal
stop_recording
write_usage "$deep"
