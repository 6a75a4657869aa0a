# MPI=1 lets `mpirun build/gbt train` share the work. It compiles with
# MPICC, which wraps a C compiler.

MPICC ?= mpicc

MPI_STAMP := $(BUILD)/mpi-$(if $(MPI),on,off).stamp
$(LIBRARY): $(MPI_STAMP)

ifneq ($(MPI),)
# Only C sees the switch: the GPU back end needs no MPI, and its compiler does not know where it is.
COMPILE = $(MPICC) -std=c11 $(CFLAGS) $(WARNINGS) $(OPENMP) $(CPPFLAGS) -DGBT_USE_MPI -I$(PACKED)
LINK = $(MPICC) $(CFLAGS) $(OPENMP) $(LDFLAGS)
MPI_LIBRARIES = $(filter -L% -l%,$(shell $(MPICC) -show))
endif
