RUNTIME_SOURCES := $(filter-out runtime/os_posix.c runtime/os_windows.c,$(wildcard runtime/*.c))
RUNTIME_OBJECTS := $(call objects,$(RUNTIME_SOURCES) runtime/os_posix.c)
RUNTIME_ARCHIVE := $(BUILD)/lib/libwavesmith.a
# What the program and the simulator share, and engines do not ship.
HOST_OBJECTS := $(call objects,$(wildcard runtime/host/*.c))
# The number changes only when a program built against an older header would break.
RUNTIME_SONAME := libwavesmith.so.0

ALL += $(RUNTIME_ARCHIVE) $(BUILD)/lib/libwavesmith.so $(BUILD)/include/wavesmith.h

# So that a library keeps only the calls of os.h that it makes.
$(RUNTIME_OBJECTS): WS_CFLAGS += -ffunction-sections

$(RUNTIME_ARCHIVE): $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) rcsD $@ $^

# The run path finds a simulator that lies beside the library.
$(BUILD)/lib/$(RUNTIME_SONAME): $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(RUNTIME_SONAME),--gc-sections,-rpath,'$$ORIGIN' $^ -o $@

$(BUILD)/lib/libwavesmith.so: $(BUILD)/lib/$(RUNTIME_SONAME)
	ln -sf $(RUNTIME_SONAME) $@

$(BUILD)/include/wavesmith.h: runtime/wavesmith.h
	@mkdir -p $(@D)
	cp $< $@

# For mk/windows.mk and the tests.
WINDOWS := $(BUILD)/windows
windows_objects = $(patsubst %.c,$(WINDOWS)/obj/%.o,$(1))
WINDOWS_RUNTIME_OBJECTS := $(call windows_objects,$(RUNTIME_SOURCES) runtime/os_windows.c)
