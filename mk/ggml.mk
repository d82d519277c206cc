# docs/tuning.md describes `make bench-ggml`. The LLAMA_ variables come from integrations/llama.cpp/module.mk.
GGML_PEER ?= CUDA0 q4_k 1,8,512
GGML_PEER_SOURCE := bench/ggml_peer.c

$(call objects,$(GGML_PEER_SOURCE)): $(BUILD)/obj/llama-headers
$(call objects,$(GGML_PEER_SOURCE)): private WS_CPPFLAGS += $(LLAMA_CPPFLAGS)

$(BUILD)/bench/ggml_peer: $(call objects,$(GGML_PEER_SOURCE))
	@mkdir -p $(@D)
	$(LINK) $^ $(LLAMA_LIBS) -lm -o $@

.PHONY: bench-ggml lint-ggml

bench-ggml: llama-programs
	@$(MAKE) -s $(SUBMAKE_FLAGS) $(BUILD)/bench/ggml_peer
	LLAMA_BIN='$(LLAMA_BIN)' $(BUILD)/bench/ggml_peer $(GGML_PEER)

TIDY_ELSEWHERE += $(GGML_PEER_SOURCE)
lint: lint-ggml
lint-ggml: setup-lint setup-llama
	clang-tidy-22 --quiet $(GGML_PEER_SOURCE) -- $(TIDY_FLAGS) $(LLAMA_CPPFLAGS)
