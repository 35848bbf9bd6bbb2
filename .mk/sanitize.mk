# make test-sanitize   the whole suite under AddressSanitizer, LeakSanitizer and UBSan

SANITIZE_CFLAGS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
SANITIZE_MAKE = $(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_CFLAGS)' \
	LDFLAGS='-static-libasan -static-libubsan'

.PHONY: test-sanitize

# A report must not pass for a refusal, nor go unseen in a process whose end no test awaits. So it
# has an exit status of its own, and goes to a folder that any user can write to and that must stay
# empty. As a shared library, GCC's UBSan would ignore log_path.
test-sanitize:
	@$(PACKAGES) install common cgrec cganalyze test
	@+$(SANITIZE_MAKE) $(JOBS) test-programs
	@+reports=$$(mktemp -d) && chmod 1777 $$reports && trap 'rm -r $$reports' EXIT && \
	options=exitcode=86:log_path=$$reports/report && \
	ASAN_OPTIONS=$$options:max_allocation_size_mb=1024 UBSAN_OPTIONS=$$options:print_stacktrace=1 \
		$(SANITIZE_MAKE) check; status=$$?; \
	! grep -rh '' $$reports && exit $$status
