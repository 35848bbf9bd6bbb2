# make demo         install what is missing, build, record a small workload and print the reports

.PHONY: demo

demo:
	@$(PACKAGES) install common cgrec cganalyze
	@$(MAKE) $(JOBS) all $(BUILD)/workloads/act
	@tests/demo.sh $(BUILD)
