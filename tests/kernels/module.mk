TEST_PROGRAMS += $(BUILD)/tests/librecorder.so $(BUILD)/tests/wavesmith-bytes

$(BUILD)/tests/librecorder.so: $(call objects,tests/kernels/recorder.c)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

# The program with one more operation, through which the tests reach the prelude.
BYTES_TEMPLATES := $(wildcard tests/kernels/templates/bytes/*)

$(BUILD)/obj/tests/kernels/templates.o: $(BUILD)/obj/gen/embedded_templates.o $(BYTES_TEMPLATES)
	@mkdir -p $(@D)
	@sh gen/embed.sh $(TEMPLATES) $(BYTES_TEMPLATES:tests/kernels/%=%) > $(@:.o=.s)
	$(CC) -Wa,-Itests/kernels -c $(@:.o=.s) -o $@

$(BUILD)/tests/wavesmith-bytes: $(CLI_OBJECTS) $(filter-out %/embedded_templates.o,$(GEN_OBJECTS)) \
    $(BUILD)/obj/tests/kernels/templates.o $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
	$(LINK) $^ $(GEN_LIBS) -lpthread -o $@
