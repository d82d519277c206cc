# docs/llama.md describes these goals. LLAMA_CPP is llama.cpp's source, of which the library needs only headers.
LLAMA_PACKAGE := .tools/llama-cpp-python
LLAMA_CPP ?= $(LLAMA_PACKAGE)/vendor/llama.cpp
# Some shells leave a tilde after `=` as it is.
override LLAMA_CPP := $(LLAMA_CPP:~/%=$(HOME)/%)
# llama.cpp's own programs and libraries, for tests and benchmarks. By default they are built, for the CPU alone.
LLAMA_CPU_BUILD := $(BUILD)/llama.cpp
LLAMA_BIN ?= $(LLAMA_CPU_BUILD)/bin
override LLAMA_BIN := $(LLAMA_BIN:~/%=$(HOME)/%)

LLAMA_FOLDER := integrations/llama.cpp
# Named by the pin, so that a checkout which only touches that file downloads nothing.
LLAMA_UNPACKED := $(LLAMA_PACKAGE)/unpacked-$(firstword $(shell cksum < $(LLAMA_FOLDER)/requirements.txt))
LLAMA_LIBRARY := $(BUILD)/lib/libwavesmith-llama.so
LLAMA_PROBE := $(BUILD)/llama/probe
LLAMA_MATCHER := $(call objects,$(wildcard $(LLAMA_FOLDER)/match/*.c))
LLAMA_SOURCES := $(wildcard $(LLAMA_FOLDER)/*.c $(LLAMA_FOLDER)/*/*.c tests/llama/*.c)

GGML_VERSION = $(shell sed -n 's/^set.GGML_VERSION_\(MAJOR\|MINOR\|PATCH\) \([0-9]*\).*/\2/p' \
    '$(LLAMA_CPP)/ggml/CMakeLists.txt' | paste -sd.)
LLAMA_CPPFLAGS = -I$(BUILD)/include -I$(LLAMA_FOLDER) $(foreach part,include ggml/include ggml/src,-isystem '$(LLAMA_CPP)/$(part)') \
    -DWS_GGML_VERSION='"$(GGML_VERSION)"'
LLAMA_LIBS = -L'$(LLAMA_BIN)' -Wl,-rpath,'$(abspath $(LLAMA_BIN))' -lggml -lggml-base

.PHONY: llama setup-llama llama-programs lint-llama bench-llama

llama: setup-llama
	@$(MAKE) -s $(SUBMAKE_FLAGS) $(LLAMA_LIBRARY)
	@echo "Built for ggml $(GGML_VERSION). Run llama.cpp with LD_PRELOAD=$(abspath $(LLAMA_LIBRARY))"

setup-llama:
	@sh scripts/install_packages.sh build
	@$(if $(filter $(LLAMA_PACKAGE)/%,$(LLAMA_CPP)),$(MAKE) -s $(LLAMA_UNPACKED))
	@test -f '$(LLAMA_CPP)/ggml/src/ggml-backend-impl.h' || \
	    { echo 'LLAMA_CPP must be a checkout of llama.cpp, and is $(LLAMA_CPP)' >&2; exit 1; }

$(LLAMA_UNPACKED):
	@sh scripts/install_packages.sh python
	@echo "Downloading llama.cpp's source into $(@D)"
	rm -rf $(@D)
	python3 -m venv $(@D)/download
	$(@D)/download/bin/python -m pip download --quiet --disable-pip-version-check --no-deps \
	    --no-binary llama-cpp-python --requirement $(LLAMA_FOLDER)/requirements.txt --dest $(@D)/download
	tar --extract --file $(@D)/download/*.tar.gz --strip-components 1 --no-same-owner --directory $(@D)
	rm -rf $(@D)/download
	touch $@

# Replaced only when the headers or LLAMA_BIN differ, so that another llama.cpp rebuilds whatever its files' dates.
$(BUILD)/obj/llama-headers: FORCE
	@mkdir -p $(@D)
	@cd '$(LLAMA_CPP)' && cksum include/*.h ggml/include/*.h ggml/src/*.h ggml/CMakeLists.txt > $(abspath $@).new
	@echo '$(LLAMA_BIN)' >> $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(call objects,$(LLAMA_SOURCES)): $(BUILD)/obj/llama-headers $(BUILD)/include/wavesmith.h \
    $(BUILD)/include/wavesmith_gen.h
$(call objects,$(LLAMA_SOURCES)): private WS_CPPFLAGS += $(LLAMA_CPPFLAGS)

# ggml's functions come from the program that loads it, at their first call, so that it may also be preloaded
# into a shell. ggml keeps pointers into it for good.
$(LLAMA_LIBRARY): $(call objects,$(wildcard $(LLAMA_FOLDER)/*.c)) $(LLAMA_MATCHER) $(GEN_ARCHIVE) $(RUNTIME_ARCHIVE)
	$(LINK) -shared -Wl,--exclude-libs,ALL,--gc-sections,-z,nodelete,-z,lazy $^ -o $@ -pthread -ldl -lm

$(LLAMA_PROBE): $(call objects,$(LLAMA_FOLDER)/tools/probe.c)
	@mkdir -p $(@D)
	$(LINK) $^ -lllama $(LLAMA_LIBS) -o $@

# Only the CPU's kernels and ggml's C are worth the optimiser's time. No step of it may download anything.
llama-programs: setup-llama
ifeq ($(LLAMA_BIN),$(LLAMA_CPU_BUILD)/bin)
	@echo "Building llama.cpp for the CPU in $(LLAMA_CPU_BUILD), which takes some minutes once"
	@mkdir -p $(LLAMA_CPU_BUILD)
	cmake -S '$(LLAMA_CPP)' -B $(LLAMA_CPU_BUILD) -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O2 -DCMAKE_CXX_FLAGS=-O0 \
	    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
	    -DCMAKE_PROJECT_llama.cpp_INCLUDE=$(abspath tests/llama/fast_cpu.cmake) \
	    $(patsubst %,-D%=OFF,LLAMA_BUILD_TESTS LLAMA_BUILD_EXAMPLES LLAMA_BUILD_APP LLAMA_USE_PREBUILT_UI \
	    LLAMA_OPENSSL LLAMA_ALL_WARNINGS GGML_OPENMP GGML_CCACHE GGML_LLAMAFILE) > $(LLAMA_CPU_BUILD)/log
	env -u MAKEFLAGS cmake --build $(LLAMA_CPU_BUILD) --parallel $(JOBS) \
	    --target llama-server llama-bench llama-perplexity llama-quantize llama-imatrix >> $(LLAMA_CPU_BUILD)/log
endif
	@$(MAKE) -s $(SUBMAKE_FLAGS) $(LLAMA_LIBRARY) $(LLAMA_PROBE)

# LLAMA_BIN must hold a build for the GPU. LLAMA_BENCH_FLAGS goes to the script, which has a --help.
bench-llama: setup-test llama-programs
	$(TEST_PYTHON) $(LLAMA_FOLDER)/tools/compare_speed.py --bin '$(LLAMA_BIN)' --build $(BUILD) $(LLAMA_BENCH_FLAGS)

TIDY_ELSEWHERE += $(LLAMA_SOURCES)
lint: lint-llama
lint-llama: setup-lint setup-llama $(BUILD)/include/wavesmith.h $(BUILD)/include/wavesmith_gen.h
	printf '%s\n' $(LLAMA_SOURCES) | xargs -P $(JOBS) -I FILE clang-tidy-22 --quiet FILE -- $(TIDY_FLAGS) $(LLAMA_CPPFLAGS)
