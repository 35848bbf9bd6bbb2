# make test-viewers   open the exports in Chromium and in go tool pprof, installing both
# make screenshot     remake docs/page.png

PAGE = analyze/export/page

.PHONY: test-viewers screenshot lint-js

test-viewers:
	@$(PACKAGES) install common cganalyze test viewers
	@$(MAKE) $(JOBS) cganalyze
	$(PYTEST) tests/viewers $(PYTEST_ARGS)

screenshot: cganalyze
	@$(PACKAGES) install test viewers
	BUILD_DIR=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B tests/viewers/screenshot.py docs/page.png

linters: lint-js

# The scripts share one scope, so it is tsc that finds undefined names. NODE_PATH lets a Node.js
# that is not Debian's run Debian's packages.
lint-js: export NODE_PATH = /usr/share/nodejs
lint-js:
	@tsc -p $(PAGE)/jsconfig.json
	@eslint --format unix $(PAGE)
