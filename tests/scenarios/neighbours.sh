#!/bin/sh
# A victim and a hog share CPU 1, while a busier bystander has CPU 0.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

take_precedence
mkdir "$top/victim" "$top/hog" "$top/bystander"
taskset -c 0 cgrec -a -F 99 --waits -- sh -c "
	for _ in 1 2 3; do act pin 0 enter $top/bystander spin 2500 & done
	act pin 1 enter $top/hog ready hogging spin 2500 &
	until [ -e hogging ]; do sleep 0.05; done
	act pin 1 enter $top/victim spin 1500
	wait"
write_usage victim hog
