# `make examples` builds into $(BUILD)/examples those that this machine has the libraries for.
EXAMPLES := $(addprefix $(BUILD)/examples/,demo route embedded $(basename $(notdir $(wildcard examples/gguf_layer.c))))
MPI_EXAMPLE := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/expert_parallel.c))
EXAMPLE_HEADERS := $(BUILD)/examples/model.h $(BUILD)/examples/tiny.h
TEST_PROGRAMS += $(EXAMPLES) $(MPI_EXAMPLE)

BUILD_EXAMPLE = $(LINK) $(WS_CPPFLAGS) $(CPPFLAGS) $(WS_CFLAGS) -I$(BUILD)/examples $(filter-out %.h,$^) -o $@

.PHONY: examples
examples: $(EXAMPLES) $(if $(shell command -v mpicc),$(MPI_EXAMPLE)) \
    $(if $(wildcard $(ROCM_PATH)/include/hip/hip_runtime_api.h),$(BUILD)/examples/graph)

# `build` leaves unchanged files alone, so they need a touch.
$(BUILD)/examples/%.h $(BUILD)/examples/%_bundle.c: examples/%.lua $(BUILD)/wavesmith
	$(BUILD)/wavesmith build $< -o $(@D) --embed
	@touch $(@D)/$*.h $(@D)/$*_bundle.c

$(BUILD)/examples/demo: examples/demo.c $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) -pthread -lm

$(BUILD)/examples/route: examples/route.c $(BUILD)/examples/model.h $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE)

$(BUILD)/examples/embedded: examples/embedded.c $(BUILD)/examples/tiny_bundle.c $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE)

$(BUILD)/examples/graph: examples/graph.c $(BUILD)/examples/model.h $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE) -D__HIP_PLATFORM_AMD__ -isystem $(ROCM_PATH)/include \
	    -L$(ROCM_PATH)/lib -Wl,-rpath,$(abspath $(ROCM_PATH))/lib -lamdhip64

$(BUILD)/examples/gguf_layer: examples/gguf_layer.c $(call objects,$(wildcard gen/gguf_*.c)) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) -lm

$(BUILD)/examples/expert_parallel: examples/expert_parallel.c $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) $(shell pkg-config --cflags --libs ompi-c)
