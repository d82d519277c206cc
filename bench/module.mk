# `make bench BENCH="router gemm"` runs some sections. Where the products are built already,
# `python3 bench/suite.py` does the same without make.
BENCH ?=
PYTHON ?= python3

.PHONY: bench
bench: all
	WAVESMITH_BUILD=$(BUILD) $(PYTHON) bench/suite.py $(BENCH)
	@if $(PYTHON) -c 'import matplotlib' 2>/dev/null; then $(PYTHON) bench/charts.py $(BUILD)/bench/results.csv; \
	else echo "The charts need matplotlib: python3 bench/charts.py $(BUILD)/bench/results.csv"; fi
