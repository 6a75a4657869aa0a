# The MPI example gives one model on any number of ranks. They talk through shared memory alone.
. tests/support/check.sh

on_ranks() {
    timeout 60 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader \
        --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -n "$@"
}

# Tiny sizes cut each exchange into several calls.
the_example_gives_one_model() {
    mpicc -O0 -DGBTI_TINY_SIZES -DGBT_NO_SIMD -I. examples/mpi/train_shares.c -lm -o "$SCRATCH/shares"
    on_ranks 1 "$SCRATCH/shares" "$SCRATCH/one.json"
    on_ranks 3 "$SCRATCH/shares" "$SCRATCH/three.json"
    grep -q '"num_trees":"20"' "$SCRATCH/one.json"
    cmp "$SCRATCH/one.json" "$SCRATCH/three.json"
}

run_test_with mpicc the_example_gives_one_model
