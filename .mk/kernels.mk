# make test-kernels   run the scenarios on Debian's 6.1 and 6.12, emulated by QEMU; needs no root
#                     once the packages are there

KERNELS = 6.1 6.12

.PHONY: test-kernels kernels

test-kernels:
	@$(PACKAGES) install common cgrec cganalyze test kernels
	@$(MAKE) $(JOBS) all workloads kernels
	$(PYTEST) tests/kernels $(PYTEST_ARGS)

kernels: $(KERNELS:%=$(BUILD)/kernels/%/vmlinuz)

$(BUILD)/kernels/%/vmlinuz: tests/kernels/fetch.sh
	@$< $* $(@D)
