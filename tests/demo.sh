#!/bin/sh
# usage: demo.sh BUILD_DIR
# Records a small workload in cgroups of its own, or without privileges takes the sample
# recording, then loads it and prints the reports. Everything stays in BUILD_DIR/demo.
set -eu

build=$(realpath "$1")
testdata=$(realpath "$(dirname "$0")/../testdata")
PATH=$build:$build/workloads:$PATH

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

perf_event_mount() {
	findmnt -nf -o TARGET -t cgroup -O perf_event || findmnt -nf -o TARGET -t cgroup2
}

# Two services share a CPU, one job faults pages, one mostly sleeps; all are gone at the end.
write_workload() {
	cat > workload <<-'END'
		#!/bin/sh
		cd "$1" || exit
		exec > /dev/null
		mkdir api.service batch.service cache.service cron.service
		cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
		act enter api.service pin "$cpu" spin 1500 &
		act enter batch.service pin "$cpu" idle 500 spin 500 &
		act enter cache.service repeat 20 fault 2000 spin 200 &
		act enter cron.service repeat 10 nap 100 &
		wait
		rmdir ./*.service
	END
	chmod +x workload
}

remove_cgroups() {
	find "$parent" -depth -type d -exec rmdir {} +
}

record() {
	mount=$(perf_event_mount) && [ "$(id -u)" = 0 ] || return
	parent=$mount/cgrec-demo-$$
	mkdir "$parent" || return
	trap remove_cgroups EXIT
	trap 'exit 1' INT TERM
	write_workload
	show cgrec -G "/cgrec-demo-$$" --off-cpu --waits -- ./workload "$parent"
}

rm -rf "$build/demo"
mkdir "$build/demo"
cd "$build/demo"
export HOME="$PWD" # cgrec keeps symbols in ~/.debug

if record; then
	show cganalyze load perf.data
else
	echo "Recording cgroups needs root on the host; this is a recording of a small Kubernetes node."
	cp "$testdata/cgrec-v1.data" perf.data
	cp "$testdata/cgrec-v1.kallsyms" kallsyms
	show cganalyze load --kallsyms kallsyms perf.data
fi
show cganalyze report --limit 8
show cganalyze report tree --limit 12
show cganalyze report symbols --limit 8
show cganalyze report waits --limit 5
show cganalyze report offcpu --limit 5
query='select cgroup_label, count(*) from samples group by cgroup_key order by 2 desc limit 5'
printf "\n\$ cganalyze sql '%s'\n" "$query"
cganalyze sql "$query"
printf '\nGo on with: %s/cganalyze report --list -d %s/perf.db\n' "$1" "$1/demo"
