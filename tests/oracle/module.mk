# `make oracle` is no part of `make test`: PyTorch is a download of some gigabytes.
ORACLE_VENV ?= .tools/oracle

.PHONY: oracle
oracle: all $(ORACLE_VENV)/installed
	WAVESMITH_BUILD=$(BUILD) WAVESMITH_CACHE=$(abspath $(BUILD))/test-cache PYTHONPATH=tests/import \
	    $(ORACLE_VENV)/bin/python tests/oracle/compare.py $(FAMILIES)

$(ORACLE_VENV)/installed: tests/oracle/requirements.txt
	python3 -m venv $(ORACLE_VENV)
	$(ORACLE_VENV)/bin/pip install -r $<
	touch $@
