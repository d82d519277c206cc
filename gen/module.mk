# The library is portable C. The command is built from the same objects and the rest of gen/.
GEN_LIBRARY_SOURCES := $(addprefix gen/,bundle.c host.c library.c limited.c sandbox.c template.c)
GEN_OBJECTS := $(call objects,$(filter-out gen/lua_stand_ins.c,$(wildcard gen/*.c gen/*/*.c))) $(HOST_OBJECTS) \
    $(BUILD)/obj/gen/embedded_templates.o
# Static, so that the program can be copied to a machine without them.
LUA_LIBRARY ?= -l:liblua5.4.a
LUA_INCLUDE ?= /usr/include/lua5.4
GEN_LIBS = $(LUA_LIBRARY) -l:libjson-c.a -lm -ldl
WS_CPPFLAGS += -isystem $(LUA_INCLUDE)
OBJCOPY ?= objcopy

GEN_ARCHIVE := $(BUILD)/lib/libwavesmith-gen.a
GEN_SONAME := libwavesmith-gen.so.0
ALL += $(GEN_ARCHIVE) $(BUILD)/lib/libwavesmith-gen.so $(BUILD)/include/wavesmith_gen.h

# One object, with Lua and the runtime's private helpers inside and ws_generate alone visible, so that a host
# may have a Lua of its own. Without their groups, the helpers' sections are not merged with the runtime's.
$(BUILD)/obj/gen/whole_library.o: $(BUILD)/obj/gen/embedded_templates.o \
    $(call objects,$(GEN_LIBRARY_SOURCES) gen/lua_stand_ins.c) \
    $(call objects,$(addprefix runtime/,error.c hash.c os_files.c os_posix.c sized.c))
	$(CC) -r -nostdlib $(LDFLAGS) -Wl,--gc-sections,-u,ws_generate $^ $(LUA_LIBRARY) -o $@
	$(OBJCOPY) --keep-global-symbol=ws_generate --keep-symbol=ws_generate --remove-section=.group \
	    --wildcard --strip-unneeded-symbol='*' $@

$(GEN_ARCHIVE): $(BUILD)/obj/gen/whole_library.o
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $^

$(BUILD)/lib/$(GEN_SONAME): $(BUILD)/obj/gen/whole_library.o $(BUILD)/lib/$(RUNTIME_SONAME)
	$(LINK) -shared -Wl,-soname,$(GEN_SONAME) -Wl,-rpath,'$$ORIGIN' $^ -lm -o $@

$(BUILD)/lib/libwavesmith-gen.so: $(BUILD)/lib/$(GEN_SONAME)
	ln -sf $(GEN_SONAME) $@

$(BUILD)/include/wavesmith_gen.h: gen/wavesmith_gen.h
	@mkdir -p $(@D)
	cp $< $@

EMBEDDED := $(sort $(shell find gen/lua templates -type f ! -name '.*' ! -name '*~'))

# The assembler reads the templates itself, which is far quicker than compiling them as arrays. The list is
# replaced only when it differs, so that adding or removing a template rebuilds, and nothing else does.
$(BUILD)/obj/gen/embedded_templates.S: gen/embed.sh FORCE
	@mkdir -p $(@D)
	@sh gen/embed.sh $(EMBEDDED) > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/obj/gen/embedded_templates.o: $(BUILD)/obj/gen/embedded_templates.S $(EMBEDDED)
	$(CC) -c $< -o $@

.PHONY: FORCE
