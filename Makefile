# make            pack src/ into the shipped files, and build build/gbt and the examples
# make demo       train on the penguins and show how well it went
# make test       run the suite (ONLY=word runs the tests whose file name has that word)
# make install    install under PREFIX; see docs/install.md, also for uninstall and dist
#
# GPU=amd or GPU=nvidia links the GPU back end in. OPENMP= builds without OpenMP. BUILD=dir keeps
# a build with other flags apart. DEV=1 compiles src/ in place, so that diagnostics point there.
# JOBS is how many compilers or tests run at once; by default, one for each processor.

BUILD ?= build
CFLAGS ?= -O2
WARNINGS ?= -Wall -Wextra -Wpedantic -Wconversion -Wshadow
ifeq ($(origin OPENMP),undefined)
OPENMP := $(shell echo 'int main(void) { return 0; }' | \
	$(CC) -fopenmp -include omp.h -x c - -o /dev/null 2>/dev/null && echo -fopenmp)
endif

JOBS ?= $(shell (nproc || getconf _NPROCESSORS_ONLN || echo 1) 2>/dev/null)
# Other goals, such as clean and the benchmarks, must not run beside one another.
ifeq ($(MAKELEVEL)$(filter-out all demo test install,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(JOBS)
endif

SHIPPED := gbt.h gbt_device.h gbt_hip.hip
sources_of = $(addprefix src/,$(shell grep -E '^($(1))/' src/order.txt))
SOURCES := $(call sources_of,[a-z]+)
PACKER := src/pack.sh src/order.txt

# Where the shipped files are taken from.
PACKED := $(if $(DEV),$(BUILD)/linked,.)
HEADERS := $(PACKED)/gbt.h $(PACKED)/gbt_device.h
COMPILE = $(CC) -std=c11 $(CFLAGS) $(WARNINGS) $(OPENMP) $(CPPFLAGS) -I$(PACKED)
LINK = $(CC) $(CFLAGS) $(OPENMP) $(LDFLAGS)
LIBRARY := $(BUILD)/gbt.o
LDLIBS += -lm

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: all demo pack check-packed clean
.DELETE_ON_ERROR:

all: pack $(EXAMPLES)

# Each part of the project keeps its rules beside its code.
include src/gpu/gpu.mk src/collective/mpi.mk src/cli/cli.mk src/install/install.mk
include tests/tests.mk $(sort $(wildcard tests/*/*.mk))

pack: $(SHIPPED)

# An unchanged file keeps its date, so that nothing is rebuilt for it.
$(SHIPPED): $(SOURCES) $(PACKER)
	@sh src/pack.sh $@ | cmp -s - $@ || sh src/pack.sh $@ > $@

$(BUILD)/linked/%: $(SOURCES) $(PACKER)
	@mkdir -p $(@D)
	@sh src/pack.sh $* --linked > $@

check-packed:
	@for file in $(SHIPPED); do \
		sh src/pack.sh $$file | cmp -s - $$file || { echo "$$file is stale: run make"; exit 1; }; \
	done

# A stamp is named TOPIC-CHOICE, so that another choice rebuilds what depends on it.
$(GPU_STAMP) $(ARCH_STAMP) $(MPI_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/$(firstword $(subst -, ,$(@F)))-*.stamp
	@touch $@

$(BUILD)/gbt.o: $(HEADERS)
	@mkdir -p $(@D)
	echo '#include <gbt.h>' | $(COMPILE) -fPIC -DGBT_IMPLEMENTATION -x c -c - -o $@

$(BUILD)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# An example asks for the implementation, as a user's program would. Told that it has been included
# already, each shares the one compile of the library.
$(EXAMPLES:=.o): COMPILE += -DGBTI_IMPLEMENTED
$(BUILD)/examples/serve: LDLIBS += -pthread
$(EXAMPLES): %: %.o $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@

demo: $(BUILD)/examples/penguins
	@$< examples/penguins.csv

clean:
	rm -rf $(BUILD)
