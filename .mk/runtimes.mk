# make test-runtimes   test each Python, JDK and Go that is on PATH, or in a folder below RUNTIMES_DIR
# make fuzz-runtimes   libFuzzer over the readers of their memory; its options are those of fuzz

RUNTIME_FUZZER = $(FUZZ_DIR)/fuzz-runtime-readers

.PHONY: test-runtimes fuzz-runtimes

tidy/tests/workloads/runtimes/python_offsets.c: TIDY_FLAGS = \
	-isystem $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

test-runtimes:
	@$(PACKAGES) install common cgrec cganalyze test runtimes
	@$(MAKE) $(JOBS) all
	RUNTIMES_DIR='$(abspath $(RUNTIMES_DIR))' $(PYTEST) -v tests/runtimes $(PYTEST_ARGS)

fuzz-runtimes:
	@$(PACKAGES) install common cgrec test fuzz
	@+$(FUZZ_MAKE) $(JOBS) $(BUILD)/fuzz/fuzz-runtime-readers
	@mkdir -p $(FUZZ_DIR)/runtime-seeds $(FUZZ_DIR)/runtime-corpus
	@cd tests && $(PYTHON) -B -m fuzz.runtime_seeds $(RUNTIME_FUZZER) $(FUZZ_DIR)/runtime-seeds
	@UBSAN_OPTIONS=print_stacktrace=1 $(RUNTIME_FUZZER) $(FUZZ_FLAGS) -max_len=1048576 \
		$(or $(FUZZ_INPUTS),$(FUZZ_DIR)/runtime-corpus $(FUZZ_DIR)/runtime-seeds)

RUNTIME_READERS = $(addprefix record/stacks/runtimes/,remote.c module.c overlay.c python_codes.c \
	python_layout.c python_probe.c python_sleepers.c) $(wildcard record/stacks/runtimes/hotspot_*.c)

$(BUILD)/fuzz-runtime-readers: $(call objects,tests/fuzz/runtimes.c $(RUNTIME_READERS)) $(LIB)
	@$(LINK) -fsanitize=fuzzer -Wl,--wrap=pread64 $^ -lxxhash $(LDLIBS)
