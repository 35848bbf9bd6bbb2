# make fuzz-unwind   libFuzzer over the parser of unwind tables and the walk, for FUZZ_SECONDS
# As for `make fuzz`, the corpus and any finding stay in build/fuzz, and FUZZ_INPUTS replays one.

UNWIND_SEEDS = $(FUZZ_DIR)/unwind-seeds
UNWIND_SEED = $(CC) -O2 -s -Wl,-z,noseparate-code tests/workloads/frames.c

.PHONY: fuzz-unwind

fuzz-unwind:
	@$(PACKAGES) install common cgrec test fuzz
	@+$(FUZZ_MAKE) $(JOBS) $(BUILD)/fuzz/fuzz-unwind-tables
	@mkdir -p $(UNWIND_SEEDS) $(FUZZ_DIR)/unwind-corpus
	@$(UNWIND_SEED) -o $(UNWIND_SEEDS)/bfd
	@$(UNWIND_SEED) -fuse-ld=lld -o $(UNWIND_SEEDS)/lld
	@$(filter-out -s,$(UNWIND_SEED)) -g1 -gz -fno-asynchronous-unwind-tables -o $(UNWIND_SEEDS)/debug
	@printf 'f: .cfi_startproc\nstp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n%b\n' \
		'.cfi_offset x29, -16\n.cfi_offset x30, -8\nbl g\n.cfi_endproc\nmov x8, 139\nsvc 0' | \
		aarch64-linux-gnu-as -o $(FUZZ_DIR)/arm64.o
	@aarch64-linux-gnu-ld -shared -z max-page-size=16 -o $(UNWIND_SEEDS)/arm64 $(FUZZ_DIR)/arm64.o
	@UBSAN_OPTIONS=print_stacktrace=1 $(FUZZ_DIR)/fuzz-unwind-tables $(FUZZ_FLAGS) \
		$(or $(abspath $(FUZZ_INPUTS)),$(FUZZ_DIR)/unwind-corpus $(UNWIND_SEEDS))

$(BUILD)/fuzz-unwind-tables: $(call objects,tests/fuzz/unwind.c $(wildcard record/lib/unwind/*.c \
		record/lib/base/*.c record/lib/elf/go_*.c record/lib/perfdata/ending.c))
	@$(LINK) -fsanitize=fuzzer $^ -lelf -lxxhash $(LDLIBS)
