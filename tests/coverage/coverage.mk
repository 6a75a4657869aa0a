# make coverage   the suite under gcov; fails if it reaches too little of the library

GCOV ?= gcov
COVERAGE := $(BUILD)/coverage

# Inline functions are kept, so that one which nothing calls counts as missed. CPPFLAGS follow
# CFLAGS on each command, and so undo the -O1 of the emulated GPU. A command that ends by _Exit
# would write no counts, and nor would the scripts that compile a library of their own.
.PHONY: coverage coverage-report
coverage:
	@mkdir -p $(COVERAGE) && find $(COVERAGE) -name '*.gcda' -delete
	@$(MAKE) --no-print-directory test DEV=1 BUILD=$(COVERAGE) CFLAGS='-O0 --coverage' \
		CPPFLAGS=-O0 TEST_CFLAGS= LIBRARY_CFLAGS=-fkeep-inline-functions \
		COMMAND_CFLAGS=-D_Exit=exit EXCEPT='embedded/ test_header'
	@$(MAKE) --no-print-directory coverage-report

coverage-report:
	@for notes in $$(find $(COVERAGE) -name '*.gcno'); do \
		echo "object $$notes"; \
		$(GCOV) --stdout --branch-probabilities --branch-counts --relative-only \
			--source-prefix '$(CURDIR)' $$notes 2> /dev/null; \
	done | awk -v missed=$(COVERAGE)/missed.txt -f tests/coverage/summary.awk

$(LIBRARY): COMPILE += $(LIBRARY_CFLAGS)
$(BUILD)/src/cli/%.o: COMPILE += $(COMMAND_CFLAGS)
