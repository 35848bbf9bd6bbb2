# make test-clickhouse    the export and schema/clickhouse/, on two shards of Debian's server
# make test-chdb          the same SQL on a current engine; CHDB is a folder with npm's chdb
# make bench-clickhouse   bytes and seconds per million samples of the recording DATA
# make guest-recordings   record testdata/guest-a.data and guest-b.data again, under QEMU

CLICKHOUSE_TOOL = BUILD_DIR=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B

.PHONY: test-clickhouse test-chdb bench-clickhouse guest-recordings clickhouse-programs

clickhouse-programs:
	@$(PACKAGES) install common cganalyze test clickhouse
	@$(MAKE) $(JOBS) cganalyze $(BUILD)/clickhouse-server

$(BUILD)/clickhouse-server: tests/clickhouse/fetch.sh
	@$< $@

test-clickhouse: clickhouse-programs
	$(PYTEST) tests/clickhouse -k 'not chdb' $(PYTEST_ARGS)

test-chdb: cganalyze
	NODE_PATH='$(abspath $(or $(CHDB),$(error run 'npm install --prefix DIR chdb', and set CHDB=DIR)))/node_modules' \
		$(PYTEST) tests/clickhouse -k chdb $(PYTEST_ARGS)

bench-clickhouse: clickhouse-programs
	@$(CLICKHOUSE_TOOL) tests/clickhouse/measure.py '$(or $(DATA),$(error set DATA to a recording))'

guest-recordings:
	@$(PACKAGES) install common cgrec cganalyze test kernels
	@$(MAKE) $(JOBS) all workloads
	@$(CLICKHOUSE_TOOL) tests/clickhouse/record_guests.py
