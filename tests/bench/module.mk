SCRIPTED_CARD := $(BUILD)/tests/card/libamdhip64.so.6
TEST_PROGRAMS += $(SCRIPTED_CARD)

$(SCRIPTED_CARD): $(call objects,tests/bench/card.c) $(BUILD)/tests/mocks/driver.so
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--no-as-needed $^ -Wl,-rpath,'$$ORIGIN/../mocks' -o $@
