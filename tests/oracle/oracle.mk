# make test-oracle   compare with XGBoost itself, which PYTHON must have, with pandas and pyarrow
# make quality       compare test metrics with XGBoost's on all the datasets in DATA
#
# DATA=folder adds the real datasets that it holds (see datasets.py). ONLY=word picks files, and
# CASE=word picks cases in them.

PYTHON ?= python3
SHARED := $(BUILD)/shared/libgbt.so $(BUILD)/shared/gbt.i
PYTHON_ENVIRONMENT = BUILD='$(BUILD)' CC='$(CC)' DATA='$(DATA)' PYTHONPATH=tests/oracle

.PHONY: shared test-oracle
shared: $(SHARED)

$(BUILD)/shared/libgbt.so: $(LIBRARY) $(GPU_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(LDLIBS) -o $@

# The binding reads the API from this, so that it never falls behind the header.
$(BUILD)/shared/gbt.i: $(PACKED)/gbt.h
	@mkdir -p $(@D)
	$(CC) -std=c11 $(CPPFLAGS) -E -P -x c $< -o $@

# Two OpenMP programs share each process, and the idle one's threads must not spin.
test-oracle: $(SHARED) $(BUILD)/gbt $(BUILD)/examples/serve
	@$(PYTHON_ENVIRONMENT) OMP_WAIT_POLICY=passive PYTHON='$(PYTHON)' CASE='$(CASE)' \
		sh tests/run.sh $(call only,$(sort $(wildcard tests/oracle/test_*.py)))

.PHONY: quality
quality: $(SHARED)
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/oracle/quality.py $(CASE)
