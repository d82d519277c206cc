TEST_PROGRAMS += $(BUILD)/tests/librecorder.so $(BUILD)/tests/libfaulty_sim.so

$(BUILD)/tests/librecorder.so $(BUILD)/tests/libfaulty_sim.so: $(BUILD)/tests/lib%.so: $(BUILD)/obj/tests/kernels/%.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -o $@

TEST_PROGRAMS += $(BUILD)/tests/hard_inputs

$(BUILD)/tests/hard_inputs: $(call objects,tests/kernels/hard_inputs.c) $(REFERENCE_LIBRARY) $(BUILD)/lib/libwavesmith.a
	@mkdir -p $(@D)
	$(LINK) $^ -pthread -ldl -lm -o $@
