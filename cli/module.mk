CLI_OBJECTS := $(call objects,$(wildcard cli/*.c cli/*/*.c))

ALL += $(BUILD)/wavesmith

$(BUILD)/wavesmith: $(CLI_OBJECTS) $(GEN_OBJECTS) $(filter-out $(GEN_ARCHIVE),$(filter %.a,$(ALL))) $(RUNTIME_ARCHIVE)
	$(LINK) $^ $(GEN_LIBS) -lpthread -o $@
