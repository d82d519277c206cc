TEST_PROGRAMS += $(BUILD)/tests/librecorder.so

$(BUILD)/tests/librecorder.so: $(call objects,tests/kernels/recorder.c)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@
