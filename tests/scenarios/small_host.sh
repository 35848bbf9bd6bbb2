#!/bin/sh
# For guests only: the small Kubernetes node of testdata/cgrec-v1.data. See tests/kernels/sample.py.
# shellcheck source=tests/scenarios/kubelet.sh
. "$(dirname "$0")/kubelet.sh"

mkdir /app

# usage: serve CGROUP NAME STEP...
serve() {
	cgroup=$1 program=/app/$2
	shift 2
	ln -f "$(realpath /usr/local/bin/service)" "$program"
	launch "$cgroup" "$program" "$@"
}

retire() {
	for cgroup; do
		echo 1 >"$top/$cgroup/cgroup.kill"
	done
	sleep 0.2
	for cgroup; do
		sed "s|^|/$cgroup |" "$top/$cgroup/cpu.stat"
	done >>cpu.stat
}

api=$(container shop api-7d9c server)
proxy=$(container shop api-7d9c proxy)
cart=$(container shop cart-5f6b server)
indexer=$(container search indexer-0 indexer)
report=$(container batch sales-report-x4k2 worker)
rmdir "$top/$report"
echo 30000 100000 >"$top/$indexer/cpu.max"
backup=system.slice/backup.service
make_cgroup $backup
cache=system.slice/docker-$(digest cache).scope
make_cgroup "$cache"
mkdir -p "$host/var/lib/docker/containers/$(digest cache)"
echo '{"Name": "/cache"}' >"$host/var/lib/docker/containers/$(digest cache)/config.v2.json"

make_cgroup system.slice/cgrec.service
make_cgroup system.slice/cron.service
echo 0 >"$top/system.slice/cgrec.service/cgroup.procs"
# The first run saves the kernel's symbols, which takes an emulated CPU seconds.
cgrec -a -o /dev/null -- act spin 100
start_recording -a -F 139 -e cpu-clock,cgroup:cgroup_rmdir/period=1/ --off-cpu --waits \
	--counters cpu-clock,context-switches,page-faults,cpu-migrations \
	--bpf-counter-events cpu-clock,context-switches,page-faults --host-root $host
echo 0 >"$top/system.slice/cron.service/cgroup.procs"
serve "$api" api 'serve;accept_request;poll_socket=8ms' \
	'serve;handle_request;parse_headers=500' \
	'serve;handle_request;authenticate;verify_signature=1100' \
	'serve;handle_request;list_products;query_database;await_reply=5ms' \
	'serve;handle_request;list_products;decode_rows=700' \
	'serve;handle_request;respond;json_encode=2600' \
	'serve;handle_request;respond;json_encode;escape_string=900'
serve "$proxy" proxy 'event_loop;poll_sockets=12ms' 'event_loop;forward;tls_encrypt=450' \
	'event_loop;forward;match_route=150'
serve "$cart" cart 'serve;update_cart;price_items=1200' 'serve;update_cart;apply_discounts=500' \
	'serve;update_cart;lock_inventory;await_lock=60ms'
serve "$indexer" indexer 'run;index_batch;tokenize=3000' 'run;index_batch;tokenize;stem_word=1200' \
	'run;merge_segments;compress_block=1800'
serve "$cache" cache 'event_loop;poll_sockets=20ms' 'event_loop;get;hash_key=300' \
	'event_loop;expire_keys=120'
sleep 2

make_cgroup "$report"
for _ in 1 2; do
	serve "$report" report 'main;aggregate_sales;sort_rows=5000' 'main;render_pdf;draw_table=2000'
done
sleep 2.5
retire "$report"
rmdir "$top/$report"

launch $backup dd if=/dev/urandom of=/dev/null bs=64k
sleep 0.7
retire $backup
sleep 1.3
retire "$api" "$proxy" "$cart" "$indexer" "$cache"
stop_recording
cp /proc/kallsyms .
