# make lint         every linter, after installing those that are missing
# make format       rewrite the C files as clang-format wants them

tree = $(sort $(shell find record analyze bpf schema tests .mk .ci -type f \( $(1) \)))
C_FILES = $(call tree,-name '*.[ch]' -o -name '*.cc')
TIDY_TARGETS := $(addprefix tidy/,$(call tree,-name '*.c'))

.PHONY: lint linters lint-layout lint-format lint-warnings lint-python lint-shell lint-sql format $(TIDY_TARGETS)

lint:
	@$(PACKAGES) install common cgrec cganalyze test lint
	@$(MAKE) $(JOBS) --output-sync linters

linters: lint-layout lint-format lint-warnings $(TIDY_TARGETS) lint-python lint-shell lint-sql

format:
	@clang-format -i $(C_FILES)

lint-layout:
	@$(PYTHON) -B .mk/layout.py

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-warnings:
	@$(MAKE) BUILD=$(BUILD)/lint WERROR=-Werror test-programs > /dev/null

$(TIDY_TARGETS): tidy/%: | $(SKELETONS)
	@clang-tidy --quiet $* -- -fno-caret-diagnostics \
		$(if $(filter bpf/%,$*),$(BPF_CFLAGS),$(OWN_CFLAGS)) $(TIDY_FLAGS)

lint-python:
	@$(PYTHON) -m flake8 --max-line-length 100 tests .mk
	@$(PYTHON) -m mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy .mk/*.py

lint-shell:
	@shellcheck -x $(call tree,-name '*.sh' -o -name '*.bash' -o -path .ci/run)

lint-sql:
	@$(PYTHON) -B .mk/sql_lint.py lint --processes $(shell nproc) --disable-progress-bar schema
