# make test-huge   tables and outputs of more than 2^31 values, which take too long for `make test`

HUGE_PROGRAMS := $(BUILD)/tests/predict/huge_output $(BUILD)/tests/train/huge_table

.PHONY: test-huge
test-huge: $(HUGE_PROGRAMS)
	@sh tests/run.sh $^

$(HUGE_PROGRAMS): %: %.o $(TEST_SUPPORT) $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@
