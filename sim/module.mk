SIM_OBJECTS := $(call objects,$(wildcard sim/*.c)) $(BUILD)/obj/sim/switch.o $(BUILD)/obj/sim/embed.o
ALL += $(BUILD)/lib/libwavesmith_sim.so

# Lanes are told apart by their frame records. ThreadSanitizer cannot follow a thread from stack to stack.
$(SIM_OBJECTS): WS_CPPFLAGS += -D_GNU_SOURCE
$(SIM_OBJECTS): WS_CFLAGS += -fno-omit-frame-pointer -fno-sanitize=thread

$(BUILD)/obj/sim/embed.o: sim/abi.h $(wildcard sim/device/*.hpp)
$(BUILD)/obj/sim/%.o: sim/%.S
	@mkdir -p $(@D)
	$(CC) -c $< -o $@

$(BUILD)/lib/libwavesmith_sim.so: $(SIM_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@ -pthread -ldl -lm
