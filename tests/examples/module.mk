# examples/graph.c, on a mock that has the real library's name.
GRAPH_MOCK := $(BUILD)/tests/graph_mock/libamdhip64.so.6
TEST_PROGRAMS += $(BUILD)/tests/graph

$(GRAPH_MOCK): $(call objects,$(addprefix tests/runtime/mocks/,driver.c report.c hip.c graphs.c))
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F) $^ -o $@

$(BUILD)/tests/graph: examples/graph.c $(BUILD)/examples/model.h $(RUNTIME_ARCHIVE) $(GRAPH_MOCK)
	$(BUILD_EXAMPLE) -Itests/examples -Wl,-rpath,'$$ORIGIN/graph_mock'
