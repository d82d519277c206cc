# The generator's libraries are linked statically, so that the program can be copied to a machine without them.
GEN_OBJECTS := $(call objects,$(wildcard gen/*.c gen/*/*.c)) $(BUILD)/obj/gen/embedded_templates.o
# Debian 13's libelf.a lacks some of its own functions, so there the shared library stands in.
STATIC_ELF := -l:libelf.a -l:libz.a
ELF_LIBS = $(shell echo 'int main(void) {}' | $(CC) -x c - $(LDFLAGS) -u elf_end -u elf_strptr $(STATIC_ELF) \
    -o $(BUILD)/obj/elf_probe 2>/dev/null && echo $(STATIC_ELF) || echo -lelf)
GEN_LIBS = -l:liblua5.4.a -l:libjson-c.a $(ELF_LIBS) -lm -ldl
WS_CPPFLAGS += -isystem /usr/include/lua5.4

TEMPLATES := $(sort $(shell find gen/lua templates -type f ! -name '.*' ! -name '*~'))

# The assembler reads the templates itself, which is far quicker than compiling them as arrays. The list is
# replaced only when it differs, so that adding or removing a template rebuilds, and nothing else does.
$(BUILD)/obj/gen/embedded_templates.s: gen/embed.sh FORCE
	@mkdir -p $(@D)
	@sh gen/embed.sh $(TEMPLATES) > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/obj/gen/embedded_templates.o: $(BUILD)/obj/gen/embedded_templates.s $(TEMPLATES)
	$(CC) -c $< -o $@

.PHONY: FORCE
