SOURCE_FOLDERS := $(wildcard bench cli examples gen integrations reference runtime scripts sim specs templates tests)
sources = $(sort $(shell find $(SOURCE_FOLDERS) -type f -name '$(1)'))

# `make lint-tidy TIDY_FILES=sim/block.c` checks one file. Examples include headers that a build writes.
# A module.mk adds the flags that its files need to TIDY_EXTRA_FLAGS, and lists in TIDY_ELSEWHERE those that need
# another project's headers and that it checks by a goal of its own.
TIDY_FILES ?= $(filter-out $(TIDY_ELSEWHERE),$(call sources,*.c))
TIDY_FLAGS = -std=c11 -D_GNU_SOURCE $(WS_CPPFLAGS) -I$(BUILD)/include -I$(BUILD)/examples -Itests/examples \
    $(patsubst -I%,-isystem%,$(shell pkg-config --cflags ompi-c)) $(TIDY_EXTRA_FLAGS)
LINTERS := lint-format lint-lua lint-python lint-tidy

.PHONY: lint $(LINTERS)

lint: setup-lint
	@$(MAKE) -s $(SUBMAKE_FLAGS) --keep-going --output-sync $(LINTERS)
	@echo "clang-format, clang-tidy, luacheck, ruff and mypy found nothing."

lint-format:
	clang-format-22 --dry-run --Werror $(call sources,*.[ch]) $(call sources,*.[ch]pp) $(call sources,*.hip)

lint-lua:
	luacheck --quiet --no-color $(SOURCE_FOLDERS)

lint-python:
	$(TEST_PYTHON) -m ruff check --quiet
	$(TEST_PYTHON) -m ruff format --check --quiet
	$(TEST_PYTHON) -m mypy

lint-tidy: $(EXAMPLE_HEADERS) $(REFERENCE_HEADERS)
	printf '%s\n' $(TIDY_FILES) | xargs -P $(JOBS) -I FILE clang-tidy-22 --quiet FILE -- $(TIDY_FLAGS)
