# make bench        measure both programs beside perf; needs root and an idle machine
#                   BENCH='load reports' selects parts

.PHONY: bench

bench:
	@$(PACKAGES) install common cgrec cganalyze test bench
	@$(MAKE) $(JOBS) all workloads
	BUILD_DIR=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m bench $(BENCH)
