#!/bin/sh
# usage: demo.sh BUILD_DIR
# Records a short incident in cgroups of its own, or without privileges takes the sample recording,
# then loads and explains it. Everything stays in BUILD_DIR/demo.
set -eu

build=$(realpath "$1")
tests=$(realpath "$(dirname "$0")")
PATH=$build:$PATH

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

mount_of() {
	findmnt -nf -o TARGET -t cgroup -O "$1" || findmnt -nf -o TARGET -t cgroup2
}

remove_cgroups() {
	for mount in "$CGROUPS" "$CPU_CGROUPS"; do
		[ -d "$mount$PARENT" ] || continue
		# An incident that failed or was interrupted leaves its programs running.
		while pids=$(grep -rh --include=cgroup.procs . "$mount$PARENT"); do
			# shellcheck disable=SC2086 # one word a process
			kill -KILL $pids 2>/dev/null || : # some have just ended
			sleep 0.1
		done
		find "$mount$PARENT" -depth -type d -exec rmdir {} +
	done
}

record() {
	CGROUPS=$(mount_of perf_event) && CPU_CGROUPS=$(mount_of cpu) && [ "$(id -u)" = 0 ] || return
	PARENT=/cgrec-demo-$$
	export CGROUPS CPU_CGROUPS PARENT
	trap remove_cgroups EXIT
	trap 'exit 1' INT TERM
	mkdir -p "$CGROUPS$PARENT" "$CPU_CGROUPS$PARENT" || return
	printf '#!/bin/sh\nexec sh -eu "%s"\n' "$tests/scenarios/shop.sh" >incident
	chmod +x incident
	show cgrec -G "$PARENT" --why -- ./incident
}

rm -rf "$build/demo"
mkdir "$build/demo"
cd "$build/demo"
export HOME="$PWD" # cgrec keeps symbols in ~/.debug

if record; then
	show cganalyze load
else
	echo "The incident could not be recorded. That needs root on the host; any other cause is above."
	echo "This is a recording of a small Kubernetes node instead."
	cp "$tests/../testdata/cgrec-v1.data" perf.data
	cp "$tests/../testdata/cgrec-v1.kallsyms" kallsyms
	show cganalyze load --kallsyms kallsyms
fi
printf '\nFor the other reports, run: %s/cganalyze report --list -d %s/perf.db\n' "$1" "$1/demo"
show cganalyze report top --limit 4
show cganalyze report why --limit 6
