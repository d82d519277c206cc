SIM_OBJECTS := $(call objects,$(wildcard sim/*.c)) $(BUILD)/obj/sim/switch.o $(BUILD)/obj/sim/embed.o
ALL += $(BUILD)/lib/libwavesmith_sim.so

# Lanes are told apart by their frame records. ThreadSanitizer cannot follow a thread from stack to stack.
$(SIM_OBJECTS): WS_CPPFLAGS += -D_GNU_SOURCE
$(SIM_OBJECTS): WS_CFLAGS += -fno-omit-frame-pointer -fno-sanitize=thread

$(BUILD)/obj/sim/embed.o: sim/abi.h $(wildcard sim/device/*.hpp)
$(BUILD)/obj/sim/%.o: sim/%.S
	@mkdir -p $(@D)
	$(CC) -c $< -o $@

$(BUILD)/lib/libwavesmith_sim.so: $(SIM_OBJECTS) $(HOST_OBJECTS) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--gc-sections $^ -o $@ -pthread -ldl -lm

# In a build folder the program lies beside lib/, and not in bin/, so its run path finds the simulator.
$(BUILD)/wavesmith: private LINK += -Wl,-rpath,'$$ORIGIN/lib'
