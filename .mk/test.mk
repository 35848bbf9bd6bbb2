# make test         install what is missing, build, and run the unit and end-to-end tests
# make check        the same without installing; PYTEST_ARGS='-k name' selects tests
# make check-quick  only the tests that need neither root nor real timers

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS = $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/tests/%)
WORKLOADS = $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
PYTEST = BUILD_DIR=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -c tests/pytest.ini

.PHONY: test check check-quick check-units test-programs workloads

test:
	@$(PACKAGES) install common cgrec cganalyze test
	@$(MAKE) $(JOBS) test-programs
	@$(MAKE) check

test-programs: all $(UNIT_TESTS) workloads
workloads: $(WORKLOADS)

check-units: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

# The tests that record need the machine to themselves. The others run side by side.
check: test-programs check-units
ifdef PYTEST_ARGS
	$(PYTEST) tests/e2e $(PYTEST_ARGS)
else
	$(PYTEST) tests/e2e -m 'not privileged' -n auto
	$(PYTEST) tests/e2e -m privileged
endif

check-quick: test-programs check-units
	$(PYTEST) tests/e2e -m 'not privileged and not slow' -n auto $(PYTEST_ARGS)

$(call objects,$(UNIT_SOURCES)): | $(SKELETONS)
$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(CGREC_LIB) $(CGANALYZE_LIB) $(LIB)
	@mkdir -p $(@D)
	@$(LINK) $^ -lcmocka $(CGREC_LIBS) $(CGANALYZE_LIBS) $(LDLIBS)

# Tests know these programs' stacks, so the user's CFLAGS stay out.
$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -O1 -g -fno-omit-frame-pointer -pthread -Wall -Wextra $(WERROR) -o $@ $<
