RUNTIME_OBJECTS := $(call objects,$(wildcard runtime/*.c))
RUNTIME_ARCHIVE := $(BUILD)/lib/libwavesmith.a
# The number changes only when a program built against an older header would break.
RUNTIME_SONAME := libwavesmith.so.0

ALL += $(RUNTIME_ARCHIVE) $(BUILD)/lib/libwavesmith.so $(BUILD)/include/wavesmith.h

$(RUNTIME_ARCHIVE): $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) rcsD $@ $^

$(BUILD)/lib/$(RUNTIME_SONAME): $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(RUNTIME_SONAME) $^ -o $@

$(BUILD)/lib/libwavesmith.so: $(BUILD)/lib/$(RUNTIME_SONAME)
	ln -sf $(RUNTIME_SONAME) $@

$(BUILD)/include/wavesmith.h: runtime/wavesmith.h
	@mkdir -p $(@D)
	cp $< $@
