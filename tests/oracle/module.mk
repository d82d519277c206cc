# `make oracle` is no part of `make test`: PyTorch is a download of some gigabytes.
.PHONY: oracle
oracle: all setup-torch
	WAVESMITH_BUILD=$(BUILD) WAVESMITH_CACHE=$(abspath $(BUILD))/test-cache PYTHONPATH=tests/import \
	    $(TORCH_PYTHON) tests/oracle/compare.py $(FAMILIES)
