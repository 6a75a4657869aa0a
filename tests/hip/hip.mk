# GPU=emulated compiles the back end with the C++ compiler, against the stand-in for HIP in
# tests/hip/runtime. GBT_EMULATED_WAVE=32 in the environment narrows its waves from 64.

EMULATED_COMPILE = $(CXX) -std=c++17 $(CFLAGS) $(WARNINGS) -Wno-unknown-pragmas \
	-fno-strict-aliasing -fPIC -Itests/hip/runtime
EMULATOR_HEADERS := tests/hip/emulator.h $(wildcard tests/hip/runtime/*.h tests/hip/runtime/*/*.h \
	tests/hip/runtime/*/*/*.hpp)

$(BUILD)/tests/hip/%.o: tests/hip/%.cpp $(EMULATOR_HEADERS)
	@mkdir -p $(@D)
	$(EMULATED_COMPILE) -c $< -o $@

ifeq ($(GPU),emulated)
GPU_COMPILE = $(EMULATED_COMPILE) -x c++
$(GPU_OBJECTS): $(EMULATOR_HEADERS)
endif
