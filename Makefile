# make              build/cgrec and build/cganalyze; installs nothing
# make cganalyze    the analyzer alone, which needs neither clang nor libbpf
# make deps         install the Debian packages that the build needs
# The other targets are in .mk/, one subject a file.

BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH=$$PATH:/usr/sbin:/sbin command -v bpftool) bpftool)
# Debian's, which sees the python3-* packages.
PYTHON ?= /usr/bin/python3
TOOLS = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' \
	PYTHON='$(PYTHON)'
PACKAGES = $(TOOLS) .mk/packages.sh
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
MAKEFLAGS += --no-print-directory

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
OWN_CFLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread $(WARNINGS) \
	-iquote . -iquote record/lib -isystem $(BUILD)/skeletons
BPF_CFLAGS = -target bpf -O2 -g -Wall -Wextra -Wno-unused-parameter $(WERROR) -iquote . \
	-idirafter $(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch)

CGREC_LIBS = -lbpf -lelf -lzstd -ljson-c -linih -lxxhash
CGANALYZE_LIBS = -lsqlite3 -ldw -lelf -ltraceevent -lzstd -llzma -lz -liberty -ledit -lncursesw -lm -lxxhash

sources = $(sort $(shell find $(1) -name '*.c' $(2)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LIB_SOURCES := $(call sources,record/lib)
CGREC_SOURCES := $(call sources,record,! -path 'record/lib/*')
CGANALYZE_SOURCES := $(call sources,analyze)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/skeletons/%.skel.h)
EMBEDDED := $(sort $(shell find schema analyze -name '*.sql' -o -name '*.html' -o -name '*.css' \
	-o -name '*.js'))

# All but main() is archived, so that tests link what they use.
LIB = $(BUILD)/libcommon.a
CGREC_LIB = $(BUILD)/libcgrec.a
CGANALYZE_LIB = $(BUILD)/libcganalyze.a
LINK = $(CC) $(CFLAGS) -pthread -Wl,--as-needed $(LDFLAGS) -o $@

.PHONY: all cgrec cganalyze deps clean
.DELETE_ON_ERROR:
.SECONDARY:

all: cgrec cganalyze
cgrec: $(BUILD)/cgrec
cganalyze: $(BUILD)/cganalyze

deps:
	@$(PACKAGES) install common cgrec cganalyze

clean:
	rm -rf $(BUILD)

$(BUILD)/cgrec: $(call objects,$(CGREC_SOURCES)) $(LIB)
	$(LINK) $^ $(CGREC_LIBS) $(LDLIBS)

$(BUILD)/cganalyze: $(call objects,$(CGANALYZE_SOURCES)) $(BUILD)/embedded.o $(LIB)
	$(LINK) $^ $(CGANALYZE_LIBS) $(LDLIBS)

$(LIB): $(call objects,$(LIB_SOURCES))
$(CGREC_LIB): $(call objects,$(filter-out %/main.c,$(CGREC_SOURCES)))
$(CGANALYZE_LIB): $(call objects,$(filter-out %/main.c,$(CGANALYZE_SOURCES))) $(BUILD)/embedded.o
$(BUILD)/%.a:
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo '  CC  $<'
	@$(CC) $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# The folders are prerequisites so that removing a file counts as a change.
$(BUILD)/embedded.o: .mk/embed.sh $(EMBEDDED) $(sort $(dir $(EMBEDDED))) | $(BUILD)/common.found
	@.mk/embed.sh $(EMBEDDED) | $(CC) $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fno-lto -xc -c -o $@ -

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | $(BUILD)/cgrec.found
	@mkdir -p $(@D)
	@echo '  BPF $<'
	@$(CLANG) $(BPF_CFLAGS) -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/skeletons/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen object $(<:.bpf.o=.linked.o) $<
	@$(BPFTOOL) gen skeleton $(<:.bpf.o=.linked.o) name $*_bpf > $@

# For `all`, the first check names everything that is missing or too old.
NEEDED = $(sort common $* $(if $(filter all,$(or $(MAKECMDGOALS),all)),cgrec cganalyze))
$(BUILD)/%.found: .mk/packages/common .mk/packages/%
	@$(PACKAGES) check $(NEEDED)
	@$(TOOLS) .mk/versions.sh $(NEEDED)
	@mkdir -p $(@D) && touch $@

$(call objects,$(LIB_SOURCES)): | $(BUILD)/common.found
$(call objects,$(CGREC_SOURCES)): | $(BUILD)/cgrec.found $(SKELETONS)
$(call objects,$(CGANALYZE_SOURCES)): | $(BUILD)/cganalyze.found

include $(sort $(wildcard .mk/*.mk))
-include $(shell find $(BUILD)/obj $(BUILD)/bpf -name '*.d' 2>/dev/null)
