# One environment has PyTorch and transformers, a download of some gigabytes. PyPI's PyTorch serves CPUs and
# NVIDIA's cards. Another Python that has the packages already, such as one with ROCm's PyTorch, is used as it is.
TORCH_VENV := .tools/torch
TORCH_PYTHON ?= $(TORCH_VENV)/bin/python

.PHONY: setup-torch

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
