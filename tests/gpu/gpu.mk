# GPU=emulated compiles the back end with the C++ compiler, against the HIP emulator in
# tests/gpu/runtime. GBT_EMULATED_WAVE=32 in the environment narrows its waves from 64.

EMULATED_COMPILE = $(CXX) -std=c++17 $(CFLAGS) $(WARNINGS) -Wno-unknown-pragmas \
	-fno-strict-aliasing -fPIC -Itests/gpu/runtime
EMULATOR_HEADERS := tests/gpu/emulator.h $(wildcard tests/gpu/runtime/*.h tests/gpu/runtime/*/*.h \
	tests/gpu/runtime/*/*/*.hpp)

$(BUILD)/tests/gpu/%.o: tests/gpu/%.cpp $(EMULATOR_HEADERS)
	@mkdir -p $(@D)
	$(EMULATED_COMPILE) -c $< -o $@

ifeq ($(GPU),emulated)
GPU_COMPILE = $(EMULATED_COMPILE) -x c++
$(GPU_OBJECTS): $(EMULATOR_HEADERS)
override CPPFLAGS += -DEMULATED_GPU
endif

# The programs here need a GPU. `make test-gpu GPU=...` runs them on one, and `make test` on the
# emulator, in a build of its own whose sizes are tiny. Only the emulator can inject faults.
GPU_TESTS := $(basename $(call only,$(wildcard tests/gpu/test_*.c)))
GPU_PROGRAMS := $(addprefix $(BUILD)/, \
	$(filter-out $(if $(filter emulated,$(GPU)),,%/test_faults),$(GPU_TESTS)))

GPU_TEST_SUPPORT := $(addprefix $(BUILD)/tests/gpu/,both_devices.o tasks.o device_memory.$(GPU).o)

$(BUILD)/tests/gpu/device_memory.$(GPU).o: tests/gpu/device_memory.hip src/gpu/runtime/platform.h $(HEADERS)
	@mkdir -p $(@D)
	$(GPU_COMPILE) $(CPPFLAGS) -I$(PACKED) -Isrc -c $< -o $@

$(GPU_PROGRAMS): %: %.o $(GPU_TEST_SUPPORT) $(TEST_SUPPORT) $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@

$(BUILD)/tests/gpu/test_ranks: $(BUILD)/tests/ranks/thread_ranks.o

.PHONY: gpu-programs test-gpu emulated-programs
gpu-programs: $(GPU_PROGRAMS)

test-gpu: $(if $(GPU),gpu-programs $(BUILD)/gbt)
	$(if $(GPU),,$(error Name the card's maker: make test-gpu GPU=amd, or GPU=nvidia))
	@BUILD='$(BUILD)' DATA='$(DATA)' sh tests/run.sh $(GPU_PROGRAMS) tests/gpu/compare_datasets.sh

ifneq ($(GPU_TESTS),)
TEST_SCRIPTS := $(sort $(TEST_SCRIPTS) tests/gpu/test_emulated.sh)
ifneq ($(shell command -v $(firstword $(CXX))),)
test: export EMULATED_PROGRAMS := $(addprefix $(BUILD)/emulated/,$(GPU_TESTS))
test: emulated-programs
emulated-programs: $(HEADERS) $(PACKED)/gbt_hip.hip
	@$(MAKE) --no-print-directory gpu-programs GPU=emulated BUILD=$(BUILD)/emulated \
		CFLAGS='$(CFLAGS) -O1 -DGBTI_TINY_SIZES'
endif
endif

# These need the compilers, but no card.
.PHONY: check-amd-arithmetic check-nvidia-arithmetic
check-amd-arithmetic: $(BUILD)/probe.gfx90a.s $(BUILD)/probe.gfx1030.s
	@for file in $^; do sh tests/gpu/check_assembly.sh amd $$file || exit; done

$(BUILD)/probe.%.s: tests/gpu/probe.hip src/gpu/runtime/platform.h $(HEADERS)
	@mkdir -p $(@D)
	$(HIPCC) -std=c++17 $(GPU_FLAGS) --offload-arch=$* --cuda-device-only -I$(PACKED) -Isrc -S $< -o $@

check-nvidia-arithmetic: $(BUILD)/gbt_hip.ptx
	@sh tests/gpu/check_assembly.sh nvidia $<

$(BUILD)/gbt_hip.ptx: $(PACKED)/gbt_hip.hip $(HEADERS)
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 $(GPU_FLAGS) -arch=sm_90 -I$(PACKED) -x cu -ptx $< -o $@
