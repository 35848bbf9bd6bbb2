# make demo         install what is missing, build, record a short incident and explain it

.PHONY: demo

demo:
	@$(PACKAGES) install common cgrec cganalyze demo
	@$(MAKE) $(JOBS) all
	@tests/demo.sh $(BUILD)
