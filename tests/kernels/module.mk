TEST_PROGRAMS += $(BUILD)/tests/librecorder.so $(BUILD)/tests/libfaulty_sim.so

$(BUILD)/tests/librecorder.so $(BUILD)/tests/libfaulty_sim.so: $(BUILD)/tests/lib%.so: $(BUILD)/obj/tests/kernels/%.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -o $@
