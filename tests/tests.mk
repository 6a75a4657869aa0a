# Every tests/*/test_*.c is a program and every tests/*/test_*.sh a script; tests/run.sh counts
# what they print. The programs that need a GPU have their rules in tests/gpu.

# ONLY=word keeps the files whose path has the word, and EXCEPT='words' drops those that have any.
has_any = $(strip $(foreach word,$(1),$(findstring $(word),$(2))))
only = $(strip $(foreach file,$(1), \
	$(if $(call has_any,$(or $(ONLY),/),$(file)),$(if $(call has_any,$(EXCEPT),$(file)),,$(file)))))
TEST_SOURCES := $(filter-out tests/gpu/%,$(wildcard tests/*/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call only,$(TEST_SOURCES)))
TEST_SCRIPTS := $(call only,$(wildcard tests/*/test_*.sh))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

RUN_TESTS = BUILD='$(BUILD)' CC='$(CC)' sh tests/run.sh

# Some programs hold a library of their own, which takes far longer to optimise than to run.
TEST_CFLAGS ?= -Og

.PHONY: test
test: $(TEST_PROGRAMS) $(if $(TEST_SCRIPTS),all)
	@JOBS=$(JOBS) $(RUN_TESTS) $(TEST_SCRIPTS) $(TEST_PROGRAMS)

$(BUILD)/tests/%.o: tests/%.c $(HEADERS) $(wildcard tests/*/*.h)
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_CFLAGS) -Itests/support -c $< -o $@

$(filter $(BUILD)/tests/%,$(TEST_PROGRAMS)): %: %.o $(TEST_SUPPORT) $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@
