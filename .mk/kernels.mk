# make test-kernels    run the scenarios on Debian's 6.1 and 6.12, emulated by QEMU; needs no root
#                      once the packages are there
# make test-extended   the slow tests: real programs in guests, other Debians, arm64; needs root
# Kernels and root file systems are downloaded when first needed, and stay in build/guests.

.PHONY: test-kernels test-extended

test-kernels:
	@$(PACKAGES) install common cgrec cganalyze test kernels
	@$(MAKE) $(JOBS) all workloads
	$(PYTEST) tests/kernels $(PYTEST_ARGS)

test-extended:
	@$(PACKAGES) install common cgrec cganalyze test kernels dist cross deb extended
	@$(MAKE) $(JOBS) dist deb image workloads static-workloads
	@$(MAKE) $(JOBS) dist ARCH=arm64
	$(PYTEST) tests/extended $(PYTEST_ARGS)
