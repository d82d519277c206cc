# The package as a wheel has it, with the program and its libraries inside. PYTHONPATH=build/python uses it.
PYTHON_PACKAGE := $(BUILD)/python/wavesmith
PYTHON_SOURCES := $(notdir $(wildcard integrations/python/wavesmith/*.py integrations/python/wavesmith/py.typed))
# A wheel cannot hold links, so these are copies. The libraries go by their sonames.
PYTHON_NATIVE := lib/$(RUNTIME_SONAME) lib/$(GEN_SONAME) \
    $(filter-out lib/libwavesmith-gen.%,$(filter wavesmith lib/% include/%,$(ALL:$(BUILD)/%=%)))
PYTHON_FILES := $(addprefix $(PYTHON_PACKAGE)/,$(PYTHON_SOURCES) $(addprefix native/,$(PYTHON_NATIVE)))
ALL += $(PYTHON_FILES)

$(addprefix $(PYTHON_PACKAGE)/native/,$(PYTHON_NATIVE)): $(PYTHON_PACKAGE)/native/%: $(BUILD)/%
	@install -D $< $@

$(addprefix $(PYTHON_PACKAGE)/,$(PYTHON_SOURCES)): $(PYTHON_PACKAGE)/%: integrations/python/wavesmith/%
	@install -D -m 644 $< $@

# One environment has PyTorch and transformers, a download of some gigabytes. PyPI's PyTorch serves CPUs and
# NVIDIA's cards. Another Python that has the packages already, such as one with ROCm's PyTorch, is used as it is.
TORCH_VENV := .tools/torch
TORCH_PYTHON ?= $(TORCH_VENV)/bin/python

.PHONY: python-package setup-torch demo-model

python-package: $(PYTHON_FILES)

demo-model: setup-demo setup-torch
	@echo "Building Wavesmith in $(BUILD)"
	@$(MAKE) -s $(SUBMAKE_FLAGS) python-package
	PYTHONPATH=$(BUILD)/python $(TORCH_PYTHON) integrations/python/examples/granite.py

setup-torch:
	@sh scripts/install_packages.sh python
	@$(if $(filter $(TORCH_VENV)/%,$(TORCH_PYTHON)),$(MAKE) -s $(TORCH_VENV)/installed)

$(TORCH_VENV)/installed: integrations/python/requirements.txt scripts/requirements.txt
	@echo "Installing PyTorch and transformers into $(TORCH_VENV)"
	python3 -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/python -m pip install --disable-pip-version-check --no-compile -r $<
	touch $@

# The full tests run in it.
ifneq ($(filter test-full,$(MAKECMDGOALS)),)
TEST_PYTHON ?= $(TORCH_PYTHON)
test: setup-torch
endif
