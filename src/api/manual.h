/* gbt.h: gradient boosted trees in one header. MIT licence.
 *
 * In one file of your program, in C11 or C++17 or later, write
 *
 *     #define GBT_IMPLEMENTATION
 *     #include "gbt.h"
 *
 * and elsewhere include it plainly. Link with -lm; compile with -fopenmp to use threads.
 *
 * Switches, defined before the implementation is included:
 *
 *     GBT_USE_HIP       link the GPU back end, gbt_hip.hip, for device=gpu
 *     GBT_USE_RCCL      when compiling gbt_hip.hip: ranks sum on their GPUs, by RCCL or NCCL
 *     GBT_USE_MPI       add gbt_mpi_collective; define it wherever that is called, too
 *     GBT_PREDICT_ONLY  leave out training and the readers of tables
 *     GBT_VIEW_ONLY     keep only gbt_model_view, a model's names and counts, and gbt_predict_row;
 *                       this is freestanding, and needs no heap, libm or stdio
 *     GBT_NO_STDIO      leave out everything that opens a file
 *     GBT_STATIC        keep every function private to this file
 *     GBT_NO_SIMD       use scalar code in place of the vector kernels; the results are the same
 *     GBT_ASSERT(x)     replace assert, which checks for our bugs and never for your input
 *     GBT_API           replace `extern` before each function, say to export it from a DLL
 *
 * Throughout:
 *
 *   - A call that can fail returns a status or a null pointer, and fills the gbt_error that you
 *     pass it. It leaks nothing and leaves its arguments usable. A null object makes such a call
 *     fail with GBT_ERROR_ARGUMENT, and to any other call it is empty.
 *   - You own an object, such as data or a model, that a call returns by a non-const pointer. Free
 *     it with its gbt_..._free, which also takes null. No call keeps a pointer that you pass unless
 *     its comment says so.
 *   - Every options, allocator and error pointer may be null. A zeroed options struct means the
 *     defaults; gbt_params alone comes from a function, since zero is a value there.
 *   - Rows, columns and rounds count from 0, in messages too.
 *   - The library never prints, exits or keeps a mutable global. Threads may share any object that
 *     they pass as const, except a booster or a trainer; any other use needs exclusive access.
 *   - Your callbacks must return to the library, and not leave by longjmp or an exception.
 *   - The same data, parameters and seed give the same model bytes on any machine, thread count
 *     and device. Builds with -ffast-math, x87 arithmetic or Clang's -ffp-contract=fast fall
 *     outside that promise; gbt_self_check tells you whether yours does.
 *
 * Later versions will compile your program and read your model files and checkpoints, but may train
 * different models and reword messages. They add to the ends of structs and enums, so recompile,
 * start each struct from zeroes or from its function, and expect new statuses. Names that start
 * with gbti_ or GBTI_ are private, and so is all of gbt_device.h; take it and gbt_hip.hip from the
 * same version as this file.
 */
