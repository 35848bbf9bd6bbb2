# make test-viewers   open the exports in Chromium, speedscope and go tool pprof, installing them
# make examples       renew the output and the pictures in the README and the guide

PAGE = analyze/export/page

.PHONY: test-viewers examples lint-js

test-viewers:
	@$(PACKAGES) install common cgrec cganalyze test viewers
	@$(MAKE) $(JOBS) all $(BUILD)/speedscope/installed
	$(PYTEST) tests/viewers $(PYTEST_ARGS)

$(BUILD)/speedscope/installed:
	@npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D) speedscope@1.25.0
	@touch $@

examples: export BUILD_DIR = $(abspath $(BUILD))
examples: export PYTHONPATH = tests
examples: cganalyze
	@$(PACKAGES) install test viewers
	$(PYTHON) -B -m support.examples
	$(PYTHON) -B tests/viewers/screenshot.py

linters: lint-js

# The scripts share one scope, so it is tsc that finds undefined names. NODE_PATH lets a Node.js
# that is not Debian's run Debian's packages.
lint-js: export NODE_PATH = /usr/share/nodejs
lint-js:
	@tsc -p $(PAGE)/jsconfig.json
	@eslint --format unix $(PAGE)
