# make test-mpi   the command, the example and the manual's uses of them, under Open MPI

.PHONY: test-mpi
test-mpi: gbt.h $(BUILD)/gbt $(FRAGMENTS)/stamp
	@JOBS=1 $(RUN_TESTS) tests/cli/mpi.sh tests/docs/mpi_commands.sh tests/ranks/mpi_example.sh

# The programs here run their ranks as threads.

RANK_TESTS := $(filter $(BUILD)/tests/ranks/%,$(TEST_PROGRAMS))
$(RANK_TESTS): $(BUILD)/tests/ranks/thread_ranks.o
$(RANK_TESTS): LDLIBS += -pthread
