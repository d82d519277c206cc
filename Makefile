# `make` only builds. docs/install.md describes the other goals, which are in mk/.
# Each folder's module.mk adds its products to ALL and its test programs to TEST_PROGRAMS.
BUILD ?= build
SANITIZE ?=
CFLAGS ?= -O2 -g
# `make test` fills the second folder when the first is missing.
LOCAL_ROCM := .tools/rocm
ROCM_PATH ?= $(firstword $(wildcard /opt/rocm) $(LOCAL_ROCM))
CUDA_PATH ?= /usr/local/cuda

WS_CPPFLAGS := -I. -Iruntime -D_POSIX_C_SOURCE=200809L
WS_SANITIZE := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
WS_CFLAGS := -std=c11 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -ffp-contract=off $(WS_SANITIZE)
LINK = $(CC) $(WS_SANITIZE) $(CFLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
ALL :=
TEST_PROGRAMS :=

include $(wildcard runtime/module.mk sim/module.mk reference/module.mk gen/module.mk cli/module.mk)
include $(wildcard integrations/*/module.mk)
include $(wildcard tests/*/module.mk examples/module.mk bench/module.mk mk/*.mk)

.PHONY: all test-programs clean
all: $(ALL)
test-programs: $(TEST_PROGRAMS)

$(BUILD)/obj/checked: scripts/packages.txt
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' sh scripts/check.sh
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/obj/checked
	@mkdir -p $(@D)
	$(CC) $(WS_CPPFLAGS) $(CPPFLAGS) $(WS_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

clean:
	rm -rf $(BUILD)

-include $(wildcard $(addprefix $(BUILD)/obj/,*/*.d */*/*.d */*/*/*.d */*/*/*/*.d))
