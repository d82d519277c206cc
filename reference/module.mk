REFERENCE_OBJECTS := $(call objects,$(wildcard reference/*.c reference/*/*.c))
REFERENCE_HEADERS := $(patsubst reference/%,$(BUILD)/include/wavesmith/%,$(wildcard reference/*.h))
REFERENCE_LIBRARY := $(BUILD)/lib/libwavesmith_reference.a
ALL += $(REFERENCE_LIBRARY) $(REFERENCE_HEADERS)

# The Python tests link these objects into a shared library, and real layers need the vectoriser.
$(REFERENCE_OBJECTS): WS_CFLAGS += -fvisibility=default
$(REFERENCE_OBJECTS): CFLAGS += -O3

$(REFERENCE_LIBRARY): $(REFERENCE_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(REFERENCE_HEADERS): $(BUILD)/include/wavesmith/%: reference/%
	@mkdir -p $(@D)
	cp $< $@

ifneq ($(SANITIZE),)
$(call objects,cli/test/run.c): WS_CPPFLAGS += -DTEST_COMPILER='"$(CC)","-fsanitize=$(SANITIZE)"'
endif
