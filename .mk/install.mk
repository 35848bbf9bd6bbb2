# make install            both programs and their manuals, under DESTDIR and PREFIX
# make install-cganalyze  the analyzer alone, which needs neither clang nor libbpf
# make uninstall          remove what either put there
# make deb                build/cgrec_VERSION_ARCH.deb
# make test-install       try both ways of installing, in a private mount namespace

PREFIX ?= /usr/local
INSTALLER = BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' .mk/install.sh
MAN_PAGES = $(BUILD)/man/cgrec.1 $(BUILD)/man/cganalyze.1

.PHONY: install install-cgrec install-cganalyze uninstall deb test-install lint-man

$(BUILD)/man/%.1: docs/man/%.1 $(BUILD)/% .mk/man.sh
	@mkdir -p $(@D)
	@.mk/man.sh $(BUILD)/$* > $@

install: all $(MAN_PAGES)
	@$(INSTALLER) install cgrec cganalyze manual

install-cgrec install-cganalyze: install-%: % $(BUILD)/man/%.1
	@$(INSTALLER) install $* manual

uninstall:
	@$(INSTALLER) uninstall cgrec cganalyze manual

deb: all $(MAN_PAGES)
	@$(PACKAGES) check deb
	@BUILD='$(BUILD)' .mk/deb/build.sh

test-install:
	@$(PACKAGES) install common cgrec cganalyze test deb test-install
	@$(MAKE) $(JOBS) all workloads
	$(PYTEST) tests/install $(PYTEST_ARGS)

linters: lint-man
lint-man: $(MAN_PAGES)
	@mandoc -T lint -W warning $^
