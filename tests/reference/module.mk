# The Python tests call the references through ctypes.
TEST_PROGRAMS += $(BUILD)/tests/libwavesmith_reference.so

$(BUILD)/tests/libwavesmith_reference.so: $(filter-out $(BUILD)/obj/reference/harness/%,$(REFERENCE_OBJECTS))
	@mkdir -p $(@D)
	$(LINK) -shared $^ -pthread -lm -o $@
