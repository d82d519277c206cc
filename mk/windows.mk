# `make windows` cross-builds the runtime and the generator library as DLLs. docs/windows.md describes them.
MINGW_CC ?= x86_64-w64-mingw32-gcc
XXHASH_HEADER ?= /usr/include/xxhash.h
LOCAL_LUA_SOURCE := .tools/lua
LUA_SOURCE ?= $(LOCAL_LUA_SOURCE)

.PHONY: windows windows-packages windows-files lint-windows

windows: windows-packages
	@$(MAKE) -s $(SUBMAKE_FLAGS) windows-files
	@echo "Wrote bin/, lib/ and include/ in $(WINDOWS)"

windows-packages:
	@sh scripts/install_packages.sh build windows
	@$(if $(filter $(LOCAL_LUA_SOURCE),$(LUA_SOURCE)),[ -f $(LUA_SOURCE)/lua.h ] || sh scripts/fetch_lua_source.sh $(LUA_SOURCE))

LUA_SOURCES = $(filter-out %/lua.c %/luac.c,$(wildcard $(LUA_SOURCE)/l*.c))
WINDOWS_GEN_OBJECTS = $(call windows_objects,$(GEN_LIBRARY_SOURCES)) $(WINDOWS)/obj/embedded_templates.o \
    $(patsubst $(LUA_SOURCE)/%.c,$(WINDOWS)/obj/lua/%.o,$(LUA_SOURCES))

windows-files: $(addprefix $(WINDOWS)/,bin/wavesmith.dll bin/wavesmith-gen.dll include/wavesmith.h include/wavesmith_gen.h)

# Only xxhash.h is taken from Linux's headers.
$(WINDOWS)/include/wavesmith.h: runtime/wavesmith.h
$(WINDOWS)/include/wavesmith_gen.h: gen/wavesmith_gen.h
$(WINDOWS)/obj/xxhash.h: $(XXHASH_HEADER)
$(WINDOWS)/include/wavesmith.h $(WINDOWS)/include/wavesmith_gen.h $(WINDOWS)/obj/xxhash.h:
	@mkdir -p $(@D)
	cp $< $@

# The universal C runtime is MSVC's too. The older msvcrt.dll has no C99 printf, and no locale for one thread.
$(WINDOWS)/obj/ucrt.specs:
	@mkdir -p $(@D)
	$(MINGW_CC) -dumpspecs | sed 's/-lmsvcrt/-lucrt/g' > $@

# gcc would check formats by msvcrt.dll's rules. The Linux build checks them.
WINDOWS_CPPFLAGS = -I. -Iruntime -isystem $(WINDOWS)/obj -isystem $(LUA_SOURCE) -D_UCRT -D__USE_MINGW_ANSI_STDIO=0
WINDOWS_CFLAGS = -std=c11 -Wall -Wextra -Werror -Wno-format -ffp-contract=off
WINDOWS_LINK = $(MINGW_CC) -specs=$(WINDOWS)/obj/ucrt.specs -static -Wl,--no-insert-timestamp $(CFLAGS) \
    $(filter-out %.specs,$^) -o $@
# MSVC's `lib` makes its import library from the .def file.
DEF_FILE = $(basename $(@F)).def
link_dll = mkdir -p $(@D) $(WINDOWS)/lib && $(WINDOWS_LINK) -shared \
    -Wl,--out-implib,$(WINDOWS)/lib/lib$(@F).a,--output-def,$(WINDOWS)/lib/$(DEF_FILE) $(1) && \
    sed -i '1i LIBRARY $(@F)' $(WINDOWS)/lib/$(DEF_FILE)

$(WINDOWS)/obj/%.o: %.c | $(WINDOWS)/obj/xxhash.h
	@mkdir -p $(@D)
	$(MINGW_CC) $(WINDOWS_CPPFLAGS) $(WINDOWS_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
$(WINDOWS)/obj/runtime/%.o: WINDOWS_CPPFLAGS += -DWS_EXPORT
$(WINDOWS)/obj/gen/%.o: WINDOWS_CPPFLAGS += -DWS_GEN_EXPORT

$(WINDOWS)/obj/lua/%.o: $(LUA_SOURCE)/%.c
	@mkdir -p $(@D)
	$(MINGW_CC) $(WINDOWS_CPPFLAGS) $(CFLAGS) -c $< -o $@

$(WINDOWS)/obj/embedded_templates.o: $(BUILD)/obj/gen/embedded_templates.S $(EMBEDDED)
	@mkdir -p $(@D)
	$(MINGW_CC) -c $< -o $@

$(WINDOWS)/bin/wavesmith.dll: $(WINDOWS_RUNTIME_OBJECTS) $(WINDOWS)/obj/ucrt.specs
	$(call link_dll)

$(WINDOWS)/bin/wavesmith-gen.dll: $(WINDOWS_GEN_OBJECTS) $(WINDOWS)/obj/ucrt.specs \
    $(call windows_objects,$(addprefix runtime/,error.c hash.c os_files.c os_windows.c sized.c)) | $(WINDOWS)/bin/wavesmith.dll
	$(call link_dll,$(WINDOWS)/lib/libwavesmith.dll.a)

WINDOWS_ONLY_SOURCES := runtime/os_windows.c tests/runtime/windows/start.c
TIDY_ELSEWHERE += $(WINDOWS_ONLY_SOURCES)
LINTERS += lint-windows

# clang finds mingw-w64's headers by its gcc, which the linters do not install.
lint-windows:
	clang-tidy-22 --quiet $(WINDOWS_ONLY_SOURCES) -- -std=c11 --target=x86_64-w64-mingw32 -Iruntime \
	    -idirafter /usr/x86_64-w64-mingw32/include

-include $(wildcard $(addprefix $(WINDOWS)/obj/,*/*.d */*/*.d */*/*/*.d))
