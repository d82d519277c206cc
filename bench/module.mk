# `make bench BENCH="router gemm"` passes arguments to the suite. Where the products are built already,
# `python3 bench/suite.py` does the same without make.
BENCH ?=
PYTHON ?= python3

WORKER_SOURCES := bench/worker.c gen/status.c \
    $(addprefix cli/bench/,results.c signature.c steps.c tensor.c timer.c timer_driver.c workload.c)
ALL += $(BUILD)/bench/worker

$(BUILD)/bench/worker: $(call objects,$(WORKER_SOURCES)) $(REFERENCE_LIBRARY) $(RUNTIME_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ -l:libjson-c.a -pthread -lm -ldl -o $@

.PHONY: bench
bench: all
	WAVESMITH_BUILD=$(BUILD) $(PYTHON) bench/suite.py $(BENCH)
