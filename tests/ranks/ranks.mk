# These tests run their ranks as threads.

RANK_TESTS := $(filter $(BUILD)/tests/ranks/%,$(TEST_PROGRAMS))
$(RANK_TESTS): $(BUILD)/tests/ranks/thread_ranks.o
$(RANK_TESTS): LDLIBS += -pthread
