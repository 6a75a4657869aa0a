# make test-mpi   the command and the example under Open MPI, each in a build of its own

.PHONY: test-mpi
test-mpi: gbt.h $(BUILD)/gbt
	@$(RUN_TESTS) tests/cli/mpi.sh tests/ranks/mpi_example.sh

# The programs here run their ranks as threads.

RANK_TESTS := $(filter $(BUILD)/tests/ranks/%,$(TEST_PROGRAMS))
$(RANK_TESTS): $(BUILD)/tests/ranks/thread_ranks.o
$(RANK_TESTS): LDLIBS += -pthread
