#!/bin/sh
# For guests only: one planted fact for each kind of note that came with release 2. It made
# testdata/cgrec-v1-why.data; see tests/kernels/sample.py.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

mkdir /app
cp /usr/local/bin/act /usr/local/bin/hotspot /app
cat >/app/ledger.py <<'END'
import fcntl, os, sys, time

def add_up(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(number for number in range(1000))

def audit():
    add_up(0.5)
    fcntl.flock(ledger, fcntl.LOCK_EX)
    open("held", "w").close()
    while "->" not in open("/proc/locks").read():
        time.sleep(0.1)
    time.sleep(1)
    fcntl.flock(ledger, fcntl.LOCK_UN)

def post_entry():
    add_up(0.5)
    fcntl.flock(ledger, fcntl.LOCK_EX)

ledger = open("ledger", "w")
globals()[sys.argv[1]]()
os._exit(0)
END

names='holder victim jit writer failing pod/greedy'
use_memory_and_io
create pod
echo +memory >"$top/pod/cgroup.subtree_control"
limit_memory pod 8388608
for name in $names; do
	create "$name"
	stat -c "$PARENT/$name %i" "$top/$name" >>ids
done
# The first run saves the kernel's symbols, which takes an emulated CPU seconds.
cgrec -a -o /dev/null -- act spin 100

record_why -F 49 -z
inside holder /usr/bin/python3 -S /app/ledger.py audit &
holder=$!
await_file held
inside victim /usr/bin/python3 -S /app/ledger.py post_entry
wait "$holder"
inside jit /app/hotspot append 500 first_tier second_tier
inside writer dd if=/dev/zero of=/disk/file bs=1M count=3 oflag=direct
inside failing sh -c 'exit 3' || :
inside pod/greedy /app/act fault 100000 || :
stop_recording

for name in $names; do
	sed "s|^|$PARENT/$name |" "$top/$name/cpu.stat"
done >cpu.stat
cp /proc/kallsyms .
