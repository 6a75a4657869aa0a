# make count-faults   run the sweeps, and total the faults that they inject by kind

.PHONY: count-faults
count-faults:
	@SHOW_FAULTS=1 $(MAKE) --no-print-directory test ONLY='faults test_tables.c test_failures' | \
		awk '$$1 == "faults" { count[$$2] += $$3; next } { print; last = $$0 } \
			END { for (kind in count) print count[kind], kind; exit last !~ / 0 failed/ }'

# Faults of the system are injected by the --wrap of Linux's linkers.
ifeq ($(shell uname -s),Linux)
WRAPPED := fopen fread fwrite fseek ferror fclose fflush linkat rename open write lseek fsync mmap realloc
$(BUILD)/tests/faults/test_files: $(BUILD)/tests/faults/system_calls.o
$(BUILD)/tests/faults/test_files: private LDLIBS += $(WRAPPED:%=-Wl,--wrap=%)
else
$(BUILD)/tests/faults/test_files.o: private TEST_CFLAGS += -DNO_WRAPPED_CALLS
endif
