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

# A statically linked program finds the simulator through LIBDIR. The stamp's name changes with it.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
LIBDIR_STAMP := $(BUILD)/obj/runtime/libdir-$(firstword $(shell printf %s '$(LIBDIR)' | cksum))

$(call objects,runtime/find_sim.c): WS_CPPFLAGS += -DWS_LIBDIR='"$(LIBDIR)"'
$(call objects,runtime/find_sim.c): $(LIBDIR_STAMP)

$(LIBDIR_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/libdir-*
	@touch $@
