# GPU=amd builds the back end with hipcc, and GPU=nvidia with nvcc. GPU_ARCH lists the cards to
# build for, such as "gfx90a gfx1030" or sm_90; by default it is the card in this machine.
# RCCL=1 lets ranks sum on their devices, by RCCL or NCCL.
# GPU=emulated, which runs the kernels on the CPU, is in tests/gpu.

HIPCC ?= hipcc
NVCC ?= nvcc
GPU_FLAGS ?= -O3

ifeq ($(GPU),amd)
# With no card to ask, hipcc would build for one that hardly anyone has.
AMD_CARDS = $(or $(GPU_ARCH),$(if $(wildcard /dev/kfd /dev/dxg),,$(warning \
	no AMD card is here, so this builds for gfx90a and gfx1030; GPU_ARCH names others)gfx90a gfx1030))
GPU_COMPILE = $(HIPCC) -std=c++17 $(GPU_FLAGS) -fPIC $(addprefix --offload-arch=,$(AMD_CARDS)) -x hip
GPU_LIBRARIES := -L$(or $(ROCM_PATH),/opt/rocm)/lib -lamdhip64 -lstdc++
else ifeq ($(GPU),nvidia)
nvidia_code = -gencode 'arch=$(subst sm_,compute_,$(1)),code=[$(1),$(subst sm_,compute_,$(1))]'
GPU_COMPILE = $(NVCC) -std=c++17 $(GPU_FLAGS) -Xcompiler -fPIC \
	$(or $(foreach card,$(GPU_ARCH),$(call nvidia_code,$(card))),-arch=native) -x cu
# nvcc knows where its libraries are. Its own path does not say, since it may be a wrapper script.
CUDA_FOLDERS := $(shell $(NVCC) --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^.. LIBRARIES=//p')
GPU_LIBRARIES := $(CUDA_FOLDERS) -lcudart_static -lstdc++ -ldl -lrt -lpthread
else ifeq ($(GPU),emulated)
RCCL ?= 1
GPU_RUNTIME := $(patsubst %.cpp,$(BUILD)/%.o,$(wildcard tests/gpu/runtime/*.cpp))
GPU_LIBRARIES := -lstdc++ -lpthread
else ifneq ($(GPU),)
$(error GPU is amd, nvidia or emulated, not $(GPU))
endif

ifneq ($(and $(GPU),$(RCCL)),)
override CPPFLAGS += -DGBT_USE_RCCL
GPU_LIBRARIES += $(if $(filter amd,$(GPU)),-lrccl)$(if $(filter nvidia,$(GPU)),-lnccl)
endif

GPU_STAMP := $(BUILD)/gpu-$(or $(GPU),none)$(if $(RCCL),-rccl).stamp
ARCH_STAMP := $(BUILD)/arch-$(shell echo $(GPU_ARCH) | tr ' :' __).stamp
$(LIBRARY) $(EXAMPLES:=.o): $(GPU_STAMP)

ifneq ($(GPU),)
GPU_OBJECTS := $(BUILD)/gbt_hip.$(GPU).o $(GPU_RUNTIME)
override CPPFLAGS += -DGBT_USE_HIP
LDLIBS += $(GPU_LIBRARIES)

$(BUILD)/gbt_hip.$(GPU).o: $(PACKED)/gbt_hip.hip $(HEADERS) $(GPU_STAMP) $(ARCH_STAMP)
	@mkdir -p $(@D)
	$(GPU_COMPILE) $(CPPFLAGS) -I$(PACKED) -c $< -o $@
endif
