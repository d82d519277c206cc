# Goals that install what is missing, and so build in a second make that sees the result.
VENV := .venv
# Another Python that has the packages already is used as it is.
TEST_PYTHON ?= $(VENV)/bin/python
JOBS ?= $(shell nproc)
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: setup-demo setup-test setup-lint demo

setup-demo:
	@sh scripts/install_packages.sh build kernels

setup-test:
	@sh scripts/install_packages.sh build python test
	@$(if $(filter $(VENV)/%,$(TEST_PYTHON)),$(MAKE) -s $(VENV)/installed)
	@sh scripts/install_hiprtc.sh '$(ROCM_PATH)' '$(LOCAL_ROCM)'

setup-lint: setup-test
	@sh scripts/install_packages.sh lint

$(VENV)/installed: scripts/requirements.txt
	@echo "Installing Python packages into $(VENV)"
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

demo: setup-demo
	@echo "Building Wavesmith in $(BUILD)"
	@$(MAKE) -s $(SUBMAKE_FLAGS) all $(BUILD)/examples/demo
	$(BUILD)/wavesmith build specs/demo.lua -o $(BUILD)/demo
	$(BUILD)/examples/demo $(BUILD)/demo/demo.wsb
