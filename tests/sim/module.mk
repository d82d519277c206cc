TEST_PROGRAMS += $(BUILD)/tests/sim_run

$(BUILD)/tests/sim_run: $(call objects,tests/sim/sim_run.c)
	@mkdir -p $(@D)
	$(LINK) $^ -ldl -o $@
