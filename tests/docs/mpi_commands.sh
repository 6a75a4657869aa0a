# The manual's commands and code for MPI, with the build that ../cli/mpi.sh has made. The ranks
# talk through shared memory alone.
. tests/docs/manual.sh

mpirun() {
    timeout 120 mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
        --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
        --mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo "$@"
}

those_of_mpirun_succeed() {
    ln -sf "$build/mpi/gbt" build/gbt
    commands_of "$OF_MPI" | grep -v device=gpu | run_commands
    [ "$(gbt dump model.json | grep -c '^booster')" -eq 100 ]
    commands_of "$OF_MPI.*device=gpu" | sed 's/$/ 2>\&1 | grep GBT_USE_HIP/' | run_commands
}

the_piece_of_c_trains_on_all_shares() {
    cat > shares.c <<'END'
#include "gbt.h"
int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    float my_values[] = {1}, my_labels[] = {10.0f * rank}, mean = 0;
    gbt_matrix my_rows = gbt_dense(my_values, 1, 1);
    gbt_params params = gbt_default_params();
    gbt_data_options options = {0};
    gbt_error error;
#include "ranks_1.inc"
    gbt_predict_row(model, my_values, 1, NULL, &mean, 1, &error);
    MPI_Finalize();
    return mean != 5;
}
END
    mpicc -fopenmp -DGBT_USE_MPI -I"$build/tests/docs/fragments" shares.c "$build/mpi/gbt.o" -lm
    mpirun -n 2 ./a.out
}

run_test_with 'mpicc ompi_info' those_of_mpirun_succeed
run_test_with 'mpicc ompi_info' the_piece_of_c_trains_on_all_shares
