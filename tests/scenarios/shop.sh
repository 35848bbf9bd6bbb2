#!/bin/sh
# The incident of `make demo`. A backup locks the orders' file, and takes the CPU of the search.
# A report has a quota that is too small. All four cgroups are gone at the end.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

cat >orders.py <<'END'
import fcntl, time
from concurrent.futures import ThreadPoolExecutor

def save_order(number):
    with open("orders", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print("order", number, file=file)

with ThreadPoolExecutor(4) as pool:
    for number in range(100):
        pool.submit(save_order, number)
        time.sleep(0.03)
END
numbers='WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)'
cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]\([0-9]*\)$/\1/p' /proc/self/status)

exec >/dev/null
take_precedence
create orders.service search.service report.service backup.service
limit report.service 20000 || echo "The cpu controller is not available, so there is no quota." >&2
inside orders.service /usr/bin/python3 orders.py &
inside search.service taskset -c "$cpu" sqlite3 '' "$numbers SELECT max(i GLOB '*42*') FROM n" 2>&1 &
inside report.service sqlite3 '' "$numbers SELECT sum(i) FROM n" 2>&1 &
sleep 0.5
inside backup.service flock orders taskset -c "$cpu" timeout 2 xz </dev/zero || :
sleep 0.5
kill "$(cat "$top/search.service/cgroup.procs")" "$(cat "$top/report.service/cgroup.procs")"
wait
rmdir "$top"/*.service
