# make fuzz                          each parser for a minute, with clang's libFuzzer, ASan and UBSan
# make fuzz FUZZ='csv npy' FUZZ_SECONDS=600
#
# The corpus grows in $(BUILD)/fuzz/corpus from run to run, and finds go to $(BUILD)/fuzz/finds.

FUZZ ?= json ubjson lightgbm flat csv libsvm npy params
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang

FUZZ_SOURCES := $(addprefix tests/fuzz/,inputs.c models.c params.c tables.c) src/cli/common/parameter_file.c

$(BUILD)/tests/fuzz/params.o: $(CLI_HEADERS)
$(BUILD)/tests/fuzz/test_replay: $(FUZZ_SOURCES:%.c=$(BUILD)/%.o)

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ_BUILD)/%.o,$(FUZZ_SOURCES) tests/fuzz/fuzzer.c \
	$(addprefix tests/support/,check.c fixture.c sample_table.c saved_model.c))
FUZZ_COMPILE = $(FUZZ_CC) -std=c11 -O1 -g1 $(WARNINGS) -I$(BUILD)/linked -Itests/support \
	-fsanitize=address,undefined -fno-sanitize-recover=all

# Only the product's coverage guides the search. Tiny block sizes let short inputs span blocks.
$(FUZZ_BUILD)/gbt.o $(FUZZ_BUILD)/src/%.o: FUZZ_COMPILE += -fsanitize=fuzzer-no-link

$(FUZZ_BUILD)/gbt.o: $(BUILD)/linked/gbt.h
	@mkdir -p $(@D)
	echo '#include <gbt.h>' | $(FUZZ_COMPILE) -DGBT_IMPLEMENTATION -DGBTI_TINY_SIZES \
		-DGBTI_FENCED_BLOCKS -x c -c - -o $@

$(FUZZ_BUILD)/%.o: %.c $(BUILD)/linked/gbt.h $(wildcard tests/*/*.h) $(CLI_HEADERS)
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -c $< -o $@

$(FUZZ_BUILD)/fuzzer: $(FUZZ_OBJECTS) $(FUZZ_BUILD)/gbt.o
	$(FUZZ_COMPILE) -fsanitize=fuzzer $^ -lm -o $@

.PHONY: fuzz
fuzz: $(FUZZ_BUILD)/fuzzer
	@for target in $(FUZZ); do \
		sh tests/fuzz/run.sh $(FUZZ_BUILD) $$target -max_total_time=$(FUZZ_SECONDS) || exit 1; \
	done
