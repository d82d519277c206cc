# `make test PYTEST_FLAGS="-k router"` runs some of the tests.
PYTEST_FLAGS ?=
TEST_WORKERS ?= 2
TEST_MARKS := not full
SANITIZED := $(BUILD)/asan
REPORTS := $(BUILD)/junit.xml $(SANITIZED)/junit.xml
# `make test-rotation ROTATION=HASH` repeats the order that CI took for that commit.
ROTATION ?= $(shell git rev-parse HEAD)
ROTATION_SECONDS ?= 120

# The build folder, the marks and further flags. Status 5 means that a choice of tests left none for this run.
run_pytest = { WAVESMITH_BUILD=$(1) ROCM_PATH="$$(realpath -m '$(ROCM_PATH)')" $(TEST_PYTHON) -m pytest -q -rfEs \
    -n $(TEST_WORKERS) --dist loadfile -m '$(2)' --junitxml $(1)/junit.xml $(3) $(PYTEST_FLAGS) || [ $$? = 5 ]; }

.PHONY: test test-full test-rotation

test: setup-test
	@$(MAKE) -s $(SUBMAKE_FLAGS) all test-programs
	@$(MAKE) -s $(SUBMAKE_FLAGS) BUILD=$(SANITIZED) SANITIZE=address,undefined CC=clang-22 CFLAGS='-O1 -g' \
	    all test-programs
	@rm -f $(REPORTS); status=0; \
	$(call run_pytest,$(BUILD),$(TEST_MARKS)) || status=1; \
	echo "Under AddressSanitizer and UndefinedBehaviorSanitizer:"; \
	$(call run_pytest,$(SANITIZED),sanitize and ($(TEST_MARKS))) || status=1; \
	$(TEST_PYTHON) scripts/count_tests.py $(REPORTS) && exit $$status

test-full: TEST_MARKS := full or not full
test-full: test

# A share of the long tests that need no large download.
test-rotation: setup-test
	@$(MAKE) -s $(SUBMAKE_FLAGS) all test-programs
	@echo "Long tests for $(ROTATION_SECONDS) seconds, in the order of ROTATION=$(ROTATION):"
	@rm -f $(BUILD)/junit.xml; status=0; \
	$(call run_pytest,$(BUILD),full and not download,-p rotation --rotation '$(ROTATION)' \
	    --rotation-seconds $(ROTATION_SECONDS) --dist load --maxschedchunk 1) || status=1; \
	$(TEST_PYTHON) scripts/count_tests.py $(BUILD)/junit.xml && exit $$status
