# The generator's libraries are linked statically, so that the program can be copied to a machine without them.
GEN_OBJECTS := $(call objects,$(wildcard gen/*.c)) $(BUILD)/obj/gen/embedded_templates.o
GEN_LIBS := -Wl,-Bstatic -llua5.4 -ljson-c -lelf -lz -Wl,-Bdynamic -lm -ldl
WS_CPPFLAGS += -isystem /usr/include/lua5.4

TEMPLATES := $(sort $(shell find templates -type f ! -name '.*' ! -name '*~'))

# The assembler reads the templates itself, which is far quicker than compiling them as arrays. The list is
# replaced only when it differs, so that adding or removing a template rebuilds, and nothing else does.
$(BUILD)/obj/gen/embedded_templates.s: gen/embed.sh FORCE
	@mkdir -p $(@D)
	@sh gen/embed.sh $(TEMPLATES) > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/obj/gen/embedded_templates.o: $(BUILD)/obj/gen/embedded_templates.s $(TEMPLATES)
	$(CC) -c $< -o $@

.PHONY: FORCE
