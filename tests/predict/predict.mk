# make test-huge   outputs of more than 2^31 values, which take too long for `make test`

.PHONY: test-huge
test-huge: $(BUILD)/tests/predict/huge_output
	@sh tests/run.sh $<

$(BUILD)/tests/predict/huge_output: %: %.o $(TEST_SUPPORT) $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@
