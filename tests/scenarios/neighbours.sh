#!/bin/sh
# A victim and a hog share CPU 1, while a busier bystander has CPU 0.
# Their priority keeps whatever else runs on the machine out of the picture.
# shellcheck source=tests/scenarios/common.sh
. "$(dirname "$0")/common.sh"

mkdir "$top/victim" "$top/hog" "$top/bystander"
cgrec -a -F 99 --waits -- nice -n -20 sh -c "
	for _ in 1 2 3; do act pin 0 enter $top/bystander spin 2000 & done
	act pin 1 enter $top/hog ready hogging spin 2000 &
	until [ -e hogging ]; do sleep 0.05; done
	act pin 1 enter $top/victim spin 1500
	wait"
