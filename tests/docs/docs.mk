# The page that is generated, and the guide's code as a program.

.PHONY: docs
docs: $(BUILD)/tests/docs/parameters_page
	$< > docs/parameters.md

$(BUILD)/tests/docs/guide.c: docs/guide.md
	@mkdir -p $(@D)
	awk '/^```/ { inside = ($$0 == "```c"); next } inside' $< > $@

$(BUILD)/tests/docs/guide.o: $(BUILD)/tests/docs/guide.c $(HEADERS)
	$(COMPILE) -Werror -c $< -o $@

$(BUILD)/tests/docs/guide_main: $(BUILD)/tests/docs/guide.o

DOC_PROGRAMS := $(BUILD)/tests/docs/parameters_page $(BUILD)/tests/docs/guide_main
$(DOC_PROGRAMS): %: %.o $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@

test: $(if $(filter tests/docs/%,$(TEST_SCRIPTS)),$(DOC_PROGRAMS))
