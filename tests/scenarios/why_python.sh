#!/bin/sh
# Python services with idle pools: one has a contended lock, one a contended GIL, one only computes.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

cat >service.py <<'END'
import queue, sys, threading, time
from concurrent.futures import ThreadPoolExecutor

ledger = threading.Lock()

def post_entry():
    with ledger:
        pass
    time.sleep(0.002)

def audit_ledger():
    with ledger:
        time.sleep(0.05)
    time.sleep(0.001)

def checksum():
    total = 0
    for number in range(100000):
        total += number * number

def repeat(step):
    while time.monotonic() < end:
        step()

pool = ThreadPoolExecutor(8)
list(pool.map(time.sleep, [0.01] * 8))
for wait in [queue.Queue().get, queue.SimpleQueue().get, threading.Event().wait] * 4:
    threading.Thread(target=wait, daemon=True).start()
end = time.monotonic() + 1.2
threads = [threading.Thread(target=repeat, args=[globals()[name]]) for name in sys.argv[1:]]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
END

take_precedence
create victim gil calm
record_why
inside victim /usr/bin/python3 service.py audit_ledger post_entry post_entry post_entry post_entry
inside gil /usr/bin/python3 service.py checksum checksum checksum
inside calm /usr/bin/python3 service.py checksum
stop_recording
