#!/bin/sh
# Main processes that end in different ways, one of them after a visitor has failed.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

create succeeds fails killed visited running
start_recording -G "$PARENT" -F 19
inside succeeds true
inside fails sh -c 'sleep 0.05; exit 3' || :
inside killed sh -c 'kill -s TERM $$' || :
mkfifo visit
for name in visited running; do
	inside $name sh -c ": >$name; read -r _ <visit" &
	main=$!
	await_file $name
	inside $name false || :
	[ $name = visited ] || stop_recording
	echo >visit
	wait $main
	[ $name = running ] || rmdir "$top/succeeds" "$top/fails"
done
