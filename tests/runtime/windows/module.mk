# The runtime's tests and mocks for Windows. test_runtime_windows.py asks for this goal, and runs them under Wine.
WINDOWS_TESTS := $(WINDOWS)/tests
windows_mocks = $(call windows_objects,$(patsubst %,tests/runtime/mocks/%.c,report $(1))) $(WINDOWS)/obj/ucrt.specs
WINDOWS_MOCKS := $(addprefix $(WINDOWS_TESTS)/,hip/amdhip64_6.dll cuda/nvcuda.dll rocm5.dll compiler.dll comgr.dll)
WINDOWS_START := $(call windows_objects,tests/runtime/windows/start.c) $(WINDOWS)/obj/ucrt.specs
WINDOWS_SESSION := $(WINDOWS_START) $(call windows_objects,tests/runtime/session.c)
WINDOWS_PROGRAMS := $(WINDOWS_TESTS)/load.exe $(WINDOWS_TESTS)/generate.exe \
    $(foreach name,launch lifetime signature threads,$(WINDOWS_TESTS)/hip/$(name).exe $(WINDOWS_TESTS)/cuda/$(name).exe)

.PHONY: windows-tests windows-test-files
windows-tests: windows-packages
	@sh scripts/install_packages.sh wine
	@$(MAKE) -s $(SUBMAKE_FLAGS) windows-files windows-test-files
windows-test-files: $(WINDOWS_MOCKS) $(WINDOWS_PROGRAMS)

$(WINDOWS)/obj/tests/%.o: WINDOWS_CPPFLAGS += -Igen -Itests/runtime/windows
.SECONDARY: $(call windows_objects,$(wildcard tests/runtime/*.c))

$(WINDOWS_TESTS)/hip/amdhip64_6.dll: $(call windows_mocks,driver hip)
$(WINDOWS_TESTS)/cuda/nvcuda.dll: $(call windows_mocks,driver cuda)
$(WINDOWS_TESTS)/rocm5.dll: $(call windows_mocks,driver) tests/runtime/mocks/hip.c
$(WINDOWS_TESTS)/compiler.dll: $(call windows_mocks,compiler)
$(WINDOWS_TESTS)/comgr.dll: $(call windows_mocks,comgr)
$(WINDOWS_MOCKS):
	@mkdir -p $(@D)
	$(WINDOWS_LINK) $(WINDOWS_CPPFLAGS) -DMOCK_ROCM5 -shared

# These programs read the mock's own state, so each is linked against it, as an engine is against its driver.
$(WINDOWS_TESTS)/hip/%.exe: $(WINDOWS)/obj/tests/runtime/%.o $(WINDOWS_SESSION) $(WINDOWS_TESTS)/hip/amdhip64_6.dll
	$(WINDOWS_LINK) -municode $(RUNTIME_WRAP)
$(WINDOWS_TESTS)/cuda/%.exe: $(WINDOWS)/obj/tests/runtime/%.o $(WINDOWS_SESSION) $(WINDOWS_TESTS)/cuda/nvcuda.dll
	$(WINDOWS_LINK) -municode $(RUNTIME_WRAP)
$(filter-out %/lifetime.exe,$(WINDOWS_PROGRAMS)): $(WINDOWS)/bin/wavesmith.dll
$(filter %/lifetime.exe,$(WINDOWS_PROGRAMS)): $(WINDOWS_RUNTIME_OBJECTS)
$(filter %/lifetime.exe,$(WINDOWS_PROGRAMS)): private RUNTIME_WRAP := $(WRAP_ALLOCATIONS)

$(WINDOWS_TESTS)/load.exe: $(call windows_objects,tests/runtime/load.c) $(WINDOWS_SESSION)
$(WINDOWS_TESTS)/generate.exe: $(call windows_objects,tests/runtime/windows/generate.c) $(WINDOWS_START) \
    $(WINDOWS)/bin/wavesmith-gen.dll
$(WINDOWS_TESTS)/load.exe $(WINDOWS_TESTS)/generate.exe:
	@mkdir -p $(@D)
	$(WINDOWS_LINK) -municode
