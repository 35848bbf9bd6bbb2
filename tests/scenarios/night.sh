#!/bin/sh
# For guests only: the night that docs/guide.md tells. See tests/kernels/night.py.
#   02:59:30  the recording starts
#   02:59:45  a deploy makes the search strip accents from each product, for each query
#   02:59:52  a report outgrows its memory limit
#   03:00:00  a backup locks the orders' file for ten seconds
# shellcheck source=tests/scenarios/kubelet.sh
. "$(dirname "$0")/kubelet.sh"

mkdir /app
cat >/app/search.py <<'END'
import sys, time, unicodedata

PRODUCTS = [f"Crème brûlée, {grams} g" for grams in range(600)]

def strip_accents(text):
    letters = ""
    for letter in unicodedata.normalize("NFD", text):
        if not unicodedata.combining(letter):
            letters += letter
    return letters

def score(query, product):
    if sys.argv[1] == "v2":
        product = strip_accents(product)
    return sum(word in product.lower() for word in query.split())

def handle_query(query):
    return max(PRODUCTS, key=lambda product: score(query, product))

while True:
    handle_query("creme brulee")
    time.sleep(0.1 - time.time() % 0.1)
END
cat >/app/orders.py <<'END'
import fcntl, itertools, time
from concurrent.futures import ThreadPoolExecutor

def save_order(number):
    with open("/disk/orders", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print("order", number, file=file)

with ThreadPoolExecutor(4) as pool:
    for number in itertools.count():
        pool.submit(save_order, number)
        time.sleep(0.1)
END
cat >/app/sales.py <<'END'
def read_all_sales():
    sales = []
    while True:
        sales.append(b"sale" * 4096)

read_all_sales()
END

at() {
	sleep $(($(date -d "$day $1" +%s) - $(date +%s)))
}

remove() {
	echo 1 >"$top/$1/cgroup.kill"
	until rmdir "$top/$1" 2>/dev/null; do
		sleep 0.05
	done
}

mv "$(realpath /usr/local/bin/cgrec)" /usr/local/bin/cgrec
for unit in cgrec cron backup; do
	make_cgroup system.slice/$unit.service
done
CONTROLLERS='+cpu +memory +io'
echo "$CONTROLLERS" >"$top/cgroup.subtree_control"
echo +memory +io >"$top/system.slice/cgroup.subtree_control"
search=$(container shop search-5c8d7b9f4-x2x4z server)
orders=$(container shop orders-7d9c8b6f5-m8p2t server)
cache=$(container shop cache-0 redis)
sales=$(container batch sales-report-x4k2w worker)
rmdir "$top/$sales"

launch "$search" python3 /app/search.py v1
launch "$orders" python3 /app/orders.py
launch "$cache" redis-server --save '' --loglevel warning
echo 0 >"$top/system.slice/cgrec.service/cgroup.procs"
# The first run saves the kernel's symbols, which takes an emulated CPU seconds.
cgrec -a -o /dev/null -- sleep 2
launch "$cache" redis-cli -r -1 -i 0.05 incr visits >/dev/null

day=$(date -d "@$(($(date +%s) + 86400))" +%F)
date -s "$day 02:59:29"
start_recording -a --why -F 49 -e cpu-clock,page-faults/freq=999/ --host-root $host
echo 0 >"$top/system.slice/cron.service/cgroup.procs"

at 02:59:45
remove "$search"
launch "$(container shop search-6f9b4c77d-q7w5n server)" python3 /app/search.py v2

at 02:59:52
make_cgroup "$sales"
echo 64M >"$top/$sales/memory.max"
launch "$sales" python3 /app/sales.py
wait $! || remove "$sales"

at 03:00:00
launch system.slice/backup.service /usr/bin/flock /disk/orders timeout 10 /usr/bin/xz -0 -c /dev/zero >/dev/null

at 03:00:15
stop_recording
cp /proc/kallsyms .
