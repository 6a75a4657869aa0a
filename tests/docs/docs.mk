# The page that is generated, and the manual's code as programs.

.PHONY: docs
docs: $(BUILD)/tests/docs/parameters_page
	$< > docs/parameters.md

$(BUILD)/tests/docs/guide.c: docs/guide.md
	@mkdir -p $(@D)
	. tests/support/check.sh && blocks_of $< c > $@

$(BUILD)/tests/docs/guide.o: $(BUILD)/tests/docs/guide.c $(HEADERS)
	$(COMPILE) -Werror -c $< -o $@

$(BUILD)/tests/docs/guide_main: $(BUILD)/tests/docs/guide.o

DOC_PROGRAMS := $(BUILD)/tests/docs/parameters_page $(BUILD)/tests/docs/guide_main
$(DOC_PROGRAMS): %: %.o $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@

# Each block of C on the other pages becomes PAGE_N.inc, for test_fragments.c to include.
FRAGMENTS := $(BUILD)/tests/docs/fragments
$(FRAGMENTS)/stamp: $(filter-out docs/guide.md,$(wildcard docs/*.md))
	@rm -rf $(@D) && mkdir -p $(@D)
	@for page in $^; do \
		awk -v stem="$(@D)/$$(basename $$page .md)" '/^```/ { inside = ($$0 == "```c"); \
			count += inside; next } inside { print > (stem "_" count ".inc") }' $$page; \
	done
	@touch $@

FRAGMENT_READERS := $(foreach name,tests/docs/test_fragments tests/docs/test_bins_page, \
	$(BUILD)/$(name).o tidy/$(name).c warnings/$(name).c)
$(FRAGMENT_READERS): $(FRAGMENTS)/stamp
$(FRAGMENT_READERS): override CPPFLAGS += -I$(FRAGMENTS)

# make test-docs-gpu GPU=amd   the commands that docs/gpu.md gives for hipcc, or for nvcc; no card
.PHONY: test-docs-gpu
test-docs-gpu: $(SHIPPED) $(BUILD)/gbt
	$(if $(filter amd nvidia,$(GPU)),,$(error this needs GPU=amd or GPU=nvidia))
	@GPU=$(GPU) FOLDERS='$(CUDA_FOLDERS)' $(RUN_TESTS) tests/docs/gpu_commands.sh

test: $(if $(filter tests/docs/%,$(TEST_SCRIPTS)),$(DOC_PROGRAMS) $(FRAGMENTS)/stamp)
