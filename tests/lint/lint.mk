# make lint               the formatters, the layers, clang-tidy, the compilers' warnings, ruff and mypy
# make lint FILES='a b'   only these files, and without clang-tidy's slow analyser
#
# ruff and mypy are taken from PYTHON.

PYTHON ?= python3
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

LINT_FILES := $(or $(FILES),$(shell find src tests examples -type f | sort))
LINT_C := $(filter %.c %.h %.cpp %.hpp %.hip,$(LINT_FILES))
LINT_PYTHON := $(filter %.py,$(LINT_FILES))
LINT_TYPED := $(foreach file,$(LINT_PYTHON),$(if $(findstring /test_,$(file)),,$(file)))

# The sources of a shipped file compile only together; any other C file is a unit of its own.
LINT_LIBRARY := $(filter-out src/gpu/%,$(filter $(SOURCES),$(LINT_C)))
LINT_GPU := $(filter src/gpu/%,$(LINT_C))
# Programs for a Cortex-M4 meet the same warnings in tests/embedded.
LINT_UNITS := $(filter-out $(SOURCES) examples/bare_metal/% examples/mpi/% tests/embedded/%,\
	$(filter %.c %.cpp,$(LINT_C)))
LINKED_LIBRARY := -DGBT_IMPLEMENTATION $(BUILD)/linked/gbt.h

LINT_FLAGS = $(WARNINGS) -fopenmp $(CPPFLAGS) -I$(PACKED) -Itests/support -Itests/gpu/runtime
language_of = $(if $(filter %.cpp,$(1)),-std=c++17,-std=c11)
TIDY = $(CLANG_TIDY) --quiet $(if $(FILES),--checks='-clang-analyzer-*')
TIDY_FLAGS = $(LINT_FLAGS) -fno-caret-diagnostics
ONLY_THESE_FILES = --header-filter="($$(echo $(LINT_LIBRARY) $(LINT_GPU) | tr ' ' '|'))$$"

.PHONY: lint lint-format lint-tidy lint-warnings lint-python lint-layers
lint: lint-format lint-layers lint-warnings lint-python lint-tidy

lint-format:
	@$(if $(LINT_C),$(CLANG_FORMAT) --dry-run --Werror $(LINT_C))

lint-layers:
	@$(if $(FILES),,sh tests/lint/layers.sh)
	@$(if $(filter src/cli/%,$(FILES)),sh tests/lint/layers.sh src cli)

lint-python:
	@$(if $(LINT_PYTHON),$(PYTHON) -m ruff check --quiet $(LINT_PYTHON))
	@$(if $(LINT_PYTHON),$(PYTHON) -m ruff format --quiet --diff $(LINT_PYTHON))
	@$(if $(LINT_TYPED),$(PYTHON) -m mypy --no-error-summary $(LINT_TYPED))

# The targets that one kind of check has for these files.
checks = $(if $(LINT_LIBRARY),$(1)-library) $(if $(LINT_GPU),$(1)-gpu) $(LINT_UNITS:%=$(1)/%)

lint-tidy: $(call checks,tidy)

tidy-library: $(BUILD)/linked/gbt.h
	@$(TIDY) $(if $(FILES),$(ONLY_THESE_FILES)) $< -- -x c -std=c11 $(TIDY_FLAGS) \
		-DGBT_IMPLEMENTATION -Xclang -analyzer-opt-analyze-headers

# The GPU back end is read as plain C++, through the stand-in for HIP.
tidy-gpu: $(BUILD)/linked/gbt_hip.hip $(BUILD)/linked/gbt.h $(BUILD)/linked/gbt_device.h
	@$(TIDY) $(if $(FILES),$(ONLY_THESE_FILES),--header-filter=src/gpu/) $< -- \
		-x c++ -std=c++17 $(TIDY_FLAGS) -Xclang -analyzer-opt-analyze-headers

tidy/%: $(HEADERS)
	@$(TIDY) $* -- $(call language_of,$*) $(TIDY_FLAGS)

lint-warnings: $(call checks,warnings)

# Examples are held to C++ too, since hipcc compiles them so.
define compiles_quietly
@for compiler in gcc clang; do \
	for language in $(1); do \
		$$compiler $$language -Werror -fsyntax-only $(LINT_FLAGS) $(2) || exit 1; \
	done; \
done
endef
AS_C_AND_CXX := '-x c -std=c11' '-x c++ -std=c++17'

warnings-library: $(BUILD)/linked/gbt.h
	$(call compiles_quietly,$(AS_C_AND_CXX),$(LINKED_LIBRARY))

warnings-gpu: $(BUILD)/linked/gbt_hip.hip $(BUILD)/linked/gbt.h $(BUILD)/linked/gbt_device.h
	$(call compiles_quietly,'-x c++ -std=c++17',-Wno-unknown-pragmas $<)

warnings/examples/%: $(HEADERS)
	$(call compiles_quietly,$(AS_C_AND_CXX),examples/$*)

warnings/%: $(HEADERS)
	$(call compiles_quietly,$(call language_of,$*),$*)
