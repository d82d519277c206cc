# `make examples` builds into $(BUILD)/examples those that this machine has the libraries for.
EXAMPLES := $(addprefix $(BUILD)/examples/,demo route embedded expert_cache gguf_layer)
MPI_EXAMPLE := $(BUILD)/examples/expert_parallel
EXAMPLE_HEADERS := $(BUILD)/examples/model.h $(BUILD)/examples/tiny.h $(BUILD)/examples/expert_cache.h
TEST_PROGRAMS += $(EXAMPLES) $(MPI_EXAMPLE)

# They see only the headers that are installed.
BUILD_EXAMPLE = $(LINK) -I$(BUILD)/include -D_POSIX_C_SOURCE=200809L $(CPPFLAGS) $(WS_CFLAGS) -I$(BUILD)/examples \
    $(filter-out %.h,$^) -o $@

.PHONY: examples
examples: $(EXAMPLES) $(if $(shell command -v mpicc),$(MPI_EXAMPLE)) \
    $(if $(wildcard $(ROCM_PATH)/include/hip/hip_runtime_api.h),$(BUILD)/examples/graph)

$(EXAMPLES) $(MPI_EXAMPLE) $(BUILD)/examples/graph $(BUILD)/tests/graph: $(BUILD)/include/wavesmith.h

# `build` leaves unchanged files alone, so they need a touch.
$(BUILD)/examples/%.h $(BUILD)/examples/%_bundle.c: examples/%.lua $(BUILD)/wavesmith
	$(BUILD)/wavesmith build $< -o $(@D) --embed
	@touch $(@D)/$*.h $(@D)/$*_bundle.c

$(BUILD)/examples/demo: examples/demo.c $(REFERENCE_HEADERS) $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) -pthread -lm

$(BUILD)/examples/route: examples/route.c $(BUILD)/examples/model.h $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE)

$(BUILD)/examples/embedded: examples/embedded.c $(BUILD)/examples/tiny_bundle.c $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE)

$(BUILD)/examples/expert_cache: examples/expert_cache.c $(BUILD)/examples/expert_cache.h $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE)

$(BUILD)/examples/graph: examples/graph.c $(BUILD)/examples/model.h $(RUNTIME_ARCHIVE)
	$(BUILD_EXAMPLE) -D__HIP_PLATFORM_AMD__ -isystem $(ROCM_PATH)/include \
	    -L$(ROCM_PATH)/lib -Wl,-rpath,$(abspath $(ROCM_PATH))/lib -lamdhip64

$(BUILD)/examples/gguf_layer: examples/gguf_layer.c examples/gguf_file.h $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) -lm

$(BUILD)/examples/expert_parallel: examples/expert_parallel.c $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(BUILD_EXAMPLE) $(shell pkg-config --cflags --libs ompi-c)
