# The program with the operations that only tests use: the folders in tests/*/templates.
TEST_PROGRAMS += $(BUILD)/tests/wavesmith-extended
TEST_TEMPLATES := $(wildcard tests/*/templates/*/*)

$(BUILD)/obj/tests/templates.o: $(BUILD)/obj/gen/embedded_templates.o $(TEST_TEMPLATES)
	@mkdir -p $(@D)
	@sh gen/embed.sh $(EMBEDDED) $(TEST_TEMPLATES) > $(@:.o=.S)
	$(CC) -c $(@:.o=.S) -o $@

$(BUILD)/tests/wavesmith-extended: $(CLI_OBJECTS) $(filter-out %/embedded_templates.o,$(GEN_OBJECTS)) \
    $(BUILD)/obj/tests/templates.o $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(GEN_LIBS) -lpthread -o $@

GEN_CLIENTS := $(BUILD)/tests/write_tuning $(BUILD)/tests/plan_candidates
TEST_PROGRAMS += $(BUILD)/tests/generate $(GEN_CLIENTS)

$(GEN_CLIENTS): $(BUILD)/tests/%: $(call objects,tests/generator/%.c) \
    $(GEN_OBJECTS) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(GEN_LIBS) -pthread -o $@

$(BUILD)/tests/generate: $(call objects,tests/generator/generate.c) $(GEN_ARCHIVE) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ -pthread -lm -o $@
