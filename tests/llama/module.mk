# These tests need llama.cpp's source and minutes of building it, so all are `full`.
LLAMA_TESTS := $(addprefix $(BUILD)/tests/llama/,layers matcher mock_gpu.so other_ggml.so)
LLAMA_MOCK_DRIVER := $(call objects,$(patsubst %,tests/runtime/mocks/%.c,driver report hip cuda))

$(BUILD)/tests/llama/matcher: $(call objects,tests/llama/matcher.c) $(LLAMA_MATCHER)
	@mkdir -p $(@D)
	$(LINK) $^ $(LLAMA_LIBS) -lcmocka -lm -o $@

$(BUILD)/tests/llama/layers: $(call objects,tests/llama/layers.c)
	@mkdir -p $(@D)
	$(LINK) $^ -lllama $(LLAMA_LIBS) -o $@

$(BUILD)/tests/llama/mock_gpu.so: $(LLAMA_MOCK_DRIVER)
$(filter %.so,$(LLAMA_TESTS)): $(BUILD)/tests/llama/%.so: $(BUILD)/obj/tests/llama/%.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -o $@

.PHONY: llama-test-programs test-llama

llama-test-programs: setup-test llama-programs
	@$(MAKE) -s $(SUBMAKE_FLAGS) all $(LLAMA_TESTS) $(BUILD)/tests/mocks/compiler.so

test-llama: setup-torch llama-test-programs
	WAVESMITH_BUILD=$(BUILD) $(TORCH_PYTHON) -m pytest -q -rfEs -m full tests/llama $(PYTEST_FLAGS)

ifneq ($(filter test-full test-llama,$(MAKECMDGOALS)),)
export LLAMA_BIN LLAMA_CPP
test: llama-test-programs
endif
