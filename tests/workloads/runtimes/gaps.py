"""Runs 20 calls deep for so many seconds, and prints the median length of its interruptions."""
import statistics
import sys
import time

SHORTEST_NS = 1500
gaps = []


def level_0():
    clock = time.perf_counter_ns
    last = clock()
    for _ in range(10000):
        now = clock()
        if now - last > SHORTEST_NS:
            gaps.append(now - last)
        last = now


for level in range(1, 20):
    exec(f"def level_{level}(): level_{level - 1}()")
end = time.monotonic() + float(sys.argv[1])
print("ready", flush=True)
while time.monotonic() < end:
    globals()["level_19"]()
print(statistics.median(gaps))
