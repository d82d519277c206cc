MOCKS := $(BUILD)/tests/mocks
MOCK_CORE := $(call objects,tests/runtime/mocks/driver.c tests/runtime/mocks/report.c)

$(MOCKS)/driver.so: $(MOCK_CORE) $(call objects,$(addprefix tests/runtime/mocks/,hip.c cuda.c graphs.c))
$(MOCKS)/compiler.so: $(call objects,$(addprefix tests/runtime/mocks/,comgr.c compiler.c report.c))
$(MOCKS)/rocm5.so: $(MOCK_CORE) tests/runtime/mocks/hip.c
$(MOCKS)/driver.so $(MOCKS)/compiler.so $(MOCKS)/rocm5.so:
	@mkdir -p $(@D)
	$(LINK) -shared -fPIC -DMOCK_ROCM5 -Wl,-soname,$(@F) $^ -o $@

RUNTIME_TESTS := $(addprefix $(BUILD)/tests/runtime_,launch lifetime load signature threads)

$(RUNTIME_TESTS): $(BUILD)/tests/runtime_%: $(call objects,tests/runtime/%.c tests/runtime/session.c) \
		$(RUNTIME_ARCHIVE) $(MOCKS)/driver.so
	$(LINK) $^ $(RUNTIME_WRAP) -Wl,-rpath,'$$ORIGIN/mocks' -lcmocka -pthread -o $@
WRAP_ALLOCATIONS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free
$(BUILD)/tests/runtime_lifetime: RUNTIME_WRAP := $(WRAP_ALLOCATIONS)

include tests/runtime/windows/module.mk

# The two programs that need a GPU. tests/runtime runs them on the mock.
TIMER_OBJECTS := $(call objects,cli/bench/timer.c cli/bench/timer_driver.c)
GPU_PROGRAMS := $(BUILD)/bench/overhead $(BUILD)/tests/runtime_same_bits
$(BUILD)/bench/overhead: $(call objects,bench/overhead.c) $(TIMER_OBJECTS) $(RUNTIME_ARCHIVE)
$(BUILD)/tests/runtime_same_bits: $(TIMER_OBJECTS) $(call objects,tests/runtime/same_bits.c gen/status.c \
		cli/bench/tensor.c cli/bench/signature.c) $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
$(GPU_PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $^ -pthread -lm -o $@

$(BUILD)/tests/fuzz_bundle: $(call objects,tests/runtime/fuzz_bundle.c) $(RUNTIME_ARCHIVE)
$(BUILD)/tests/fuzz_npy: $(call objects,tests/runtime/fuzz_npy.c cli/run/npy.c gen/status.c) $(RUNTIME_ARCHIVE)
$(BUILD)/tests/fuzz_bundle $(BUILD)/tests/fuzz_npy:
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ -o $@

TEST_PROGRAMS += $(MOCKS)/compiler.so $(MOCKS)/rocm5.so $(GPU_PROGRAMS) $(filter-out %threads,$(RUNTIME_TESTS))

# These sanitizers exclude each other, so each has a build folder of its own.
SANITIZER_CC ?= clang-22
FUZZ_SECONDS ?= 300

.PHONY: runtime-tsan runtime-fuzzers fuzz
runtime-tsan:
	$(MAKE) BUILD=$(BUILD)/tsan CC=$(SANITIZER_CC) CFLAGS='-O1 -g' SANITIZE=thread $(BUILD)/tsan/tests/runtime_threads
runtime-fuzzers:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(SANITIZER_CC) CFLAGS='-O1 -g' SANITIZE=fuzzer-no-link,address,undefined \
		$(BUILD)/fuzz/tests/fuzz_bundle $(BUILD)/fuzz/tests/fuzz_npy
TEST_PROGRAMS += $(if $(SANITIZE),,runtime-tsan runtime-fuzzers)

fuzz: setup-test
	@$(MAKE) -s $(SUBMAKE_FLAGS) all runtime-fuzzers
	FUZZ_SECONDS=$(FUZZ_SECONDS) WAVESMITH_BUILD=$(BUILD) $(TEST_PYTHON) -m pytest -qs -k test_fuzzer
