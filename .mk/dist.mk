# make dist              build/cgrec-VERSION-linux-MACHINE.tar.gz, whose programs need no library
# make dist ARCH=arm64   the same, cross-built on Debian against downloaded packages
# make static-programs   only the programs, in build/static

STATIC = $(BUILD)/static
# What the static libraries need in their turn.
STATIC_LIBS = -lelf -lz -lzstd -llzma -lbz2 -ltinfo -lbsd -lmd
STATIC_LINK = $(LINK) -static-pie -Wl,--gc-sections,--wrap=dlopen
STATIC_LIBC = $(call objects,.mk/dist/libc.c)

ARM64_ROOT = $(abspath $(BUILD))/arm64/root
ARM64_LISTS = $(addprefix .mk/packages/,common cgrec cganalyze dist)
ARM64_MAKE = $(MAKE) BUILD=$(BUILD)/arm64 CC='$(ARM64_CC) --sysroot=$(ARM64_ROOT)' \
	AR=aarch64-linux-gnu-ar SYSROOT=$(ARM64_ROOT)
ARM64_CC ?= aarch64-linux-gnu-gcc

.PHONY: dist static-programs static-workloads arm64-programs

dist: all $(BUILD)/man/cgrec.1 $(BUILD)/man/cganalyze.1
ifeq ($(ARCH),arm64)
dist: arm64-programs
	@BUILD='$(BUILD)' .mk/dist/pack.sh $(BUILD)/arm64/static aarch64 aarch64-linux-gnu-strip
else ifeq ($(ARCH),)
dist: static-programs
	@BUILD='$(BUILD)' .mk/dist/pack.sh $(STATIC) $(shell uname -m) strip
else
dist:
	$(error ARCH must be arm64, or empty for this machine's)
endif

static-programs: $(STATIC)/cgrec $(STATIC)/cganalyze

$(STATIC)/cgrec: $(call objects,$(CGREC_SOURCES)) $(STATIC_LIBC) $(LIB) | $(STATIC)/found
	@$(STATIC_LINK) $^ $(CGREC_LIBS) $(STATIC_LIBS) $(LDLIBS)

$(STATIC)/cganalyze: $(call objects,$(CGANALYZE_SOURCES)) $(BUILD)/embedded.o $(STATIC_LIBC) \
		$(LIB) | $(STATIC)/found
	@$(STATIC_LINK) $^ $(CGANALYZE_LIBS) $(STATIC_LIBS) $(LDLIBS)

$(STATIC)/found: .mk/packages/dist
	@$(PACKAGES) check dist
	@mkdir -p $(@D) && touch $@

# For guests that have other libraries than the host, or none.
static-workloads:
	@$(MAKE) BUILD=$(STATIC) CC='$(CC) -static' workloads

arm64-programs: $(ARM64_ROOT)/unpacked
	@+$(ARM64_MAKE) static-programs static-workloads

$(ARM64_ROOT)/unpacked: $(ARM64_LISTS)
	@$(PACKAGES) check cross
	@DEBIAN_CACHE=$(BUILD)/guests/debian .mk/debian.sh bookworm arm64 unpack $(@D) \
		$$(grep -oh '^[^ #]*-dev' $^)
	@touch $@
