# make fuzz   libFuzzer over the whole load path, in one process, for FUZZ_SECONDS
# What it learns stays in build/fuzz/corpus for the next run. A finding is written to build/fuzz;
# `make fuzz FUZZ_INPUTS=FILE` replays it.

FUZZ_SECONDS ?= 1200
FUZZ_DIR = $(abspath $(BUILD)/fuzz)
FUZZ_MAKE = $(MAKE) BUILD=$(BUILD)/fuzz CC='$(CLANG)' \
	CFLAGS='$(SANITIZE_CFLAGS) -fsanitize=fuzzer-no-link'
FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS) -max_len=32768 -timeout=25 -malloc_limit_mb=512 \
	-rss_limit_mb=2048 -print_final_stats=1 -artifact_prefix=$(FUZZ_DIR)/

.PHONY: fuzz

# The scratch directory is also HOME, and no variable leads to a cache or a server.
fuzz:
	@$(PACKAGES) install common cganalyze test fuzz
	@+$(FUZZ_MAKE) $(JOBS) $(BUILD)/fuzz/fuzz-load
	@rm -rf $(FUZZ_DIR)/seeds && mkdir -p $(FUZZ_DIR)/seeds $(FUZZ_DIR)/corpus
	@cd tests && $(PYTHON) -B -m fuzz.seeds $(FUZZ_DIR)/seeds
	@scratch=$$(mktemp -d) && trap 'rm -r $$scratch' EXIT INT TERM && cd $$scratch && \
	env -i HOME=$$scratch PATH="$$PATH" UBSAN_OPTIONS=print_stacktrace=1 \
		ASAN_OPTIONS=quarantine_size_mb=64 $(FUZZ_DIR)/fuzz-load $(FUZZ_FLAGS) \
		$(or $(abspath $(FUZZ_INPUTS)),$(FUZZ_DIR)/corpus $(FUZZ_DIR)/seeds)

FUZZ_SOURCES = tests/fuzz/load.c $(filter-out analyze/commands/% analyze/export/% analyze/render/% analyze/query/% \
	%/main.c,$(CGANALYZE_SOURCES))

$(BUILD)/fuzz-load: $(call objects,$(FUZZ_SOURCES)) $(BUILD)/embedded.o $(LIB)
	@$(LINK) -fsanitize=fuzzer $^ $(CGANALYZE_LIBS) $(LDLIBS)
