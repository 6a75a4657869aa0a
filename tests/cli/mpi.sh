# gbt train under mpirun gives the bytes of one process. The ranks talk through shared memory alone.
tests=$PWD/tests/cli
root=$PWD
. "$tests/commands.sh"
. "$tests/shared_tables.sh"

# launch RANKS PROGRAM ARGS...
launch() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 120 mpirun \
        --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1 \
        --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo -n "$@" > out 2> err
}

# train_on RANKS STATUS ARGS...
train_on() {
    count=$1
    expected=$2
    shift 2
    status=0
    launch "$count" "$shared_program" train "$@" || status=$?
    cat err
    [ "$status" -eq "$expected" ]
}

the_program_builds_with_mpi() {
    MAKEFLAGS= make -s -C "$root" MPI=1 DEV=1 BUILD="${shared_program%/gbt}" CFLAGS='-O0 -Werror' \
        "$shared_program"
}

ranks_divide_one_file() {
    gbt train towns.csv $towns --valid towns-2.csv eval_metric=auc -o alone.json
    for count in 2 5; do
        train_on $count 0 towns.csv $towns --valid towns-2.csv eval_metric=auc -o "on-$count.json"
        cmp alone.json "on-$count.json"
        [ "$(grep -c '^round 1/' err)" -eq 1 ]
    done
}

# The last rank's file has no rows.
ranks_stream_their_own_files() {
    gbt train towns.csv $towns -o alone.json
    train_on 4 0 'towns-{rank}.csv' $towns --memory 1G -o own.json
    says '900 rows'
    cmp alone.json own.json
}

# A quarter of the rows ends inside a query.
queries_stay_whole() {
    gbt train search.svm $search -o alone.json
    train_on 4 0 search.svm $search -o divided.json
    cmp alone.json divided.json
    train_on 3 0 search.svm $search --memory 1K --cache . -o on_disk.json
    cmp alone.json on_disk.json
}

a_ranks_libsvm_file_may_be_empty() {
    gbt train search.svm $search -o alone.json
    : > share-0.svm
    cp search.svm share-1.svm
    train_on 2 0 'share-{rank}.svm' $search --valid 'share-{rank}.svm' -o held.json
    cmp alone.json held.json
    train_on 2 0 'share-{rank}.svm' $search --memory 1K --cache . -o on_disk.json
    cmp alone.json on_disk.json
}

a_checkpoint_goes_to_any_number_of_ranks() {
    gbt train towns.csv $towns num_round=5 -o alone.json
    train_on 2 0 towns.csv $towns --checkpoint state.ubj
    train_on 3 0 towns.csv $towns num_round=5 --from state.ubj -o resumed.json
    cmp alone.json resumed.json
}

# The run has far too many rounds to end by itself. The status of `timeout` would be 124.
a_killed_rank_ends_all_and_others_take_over() {
    launch 3 sh -c 'echo $$ > "process-$OMPI_COMM_WORLD_RANK"; exec "$@"' sh "$shared_program" \
        train towns.csv $towns num_round=1000000 --checkpoint killed.json --checkpoint-every 2 &
    launcher=$!
    while [ ! -e killed.json ]; do
        kill -0 $launcher
        sleep 0.1
    done
    kill -KILL "$(cat process-1)"
    status=0
    wait $launcher || status=$?
    [ "$status" -eq 137 ]
    trees=$(sed 's/.*"num_trees":"\([0-9]*\)".*/\1/' killed.json)
    rounds=$((trees / 3 + 2))
    gbt train towns.csv $towns num_round=$rounds -o alone.json
    train_on 2 0 towns.csv $towns num_round=$rounds --from killed.json -o restarted.json
    cmp alone.json restarted.json
}

an_interrupted_rank_or_a_failed_round_keeps_the_work() {
    : > err
    launch 2 sh -c 'echo $$ > "process-$OMPI_COMM_WORLD_RANK"; exec "$@"' sh "$shared_program" \
        train towns.csv $towns num_round=1000000 -o cut.json &
    launcher=$!
    until grep -q '^round 2/1000000' err; do
        kill -0 $launcher
    done
    kill -TERM "$(cat process-1)"
    fails wait $launcher
    says 'add --from cut.partial.json'
    [ ! -e cut.json ]
    train_on 2 1 steps.csv eta=1e30 base_score=0 -o failed.json
    grep -q '"num_trees":"1"' failed.partial.json
}

# No single rank has enough rows to identify the id column.
ranks_agree_on_id_columns_and_stored_settings() {
    awk 'BEGIN { print "key,x,price"; for (i = 0; i < 80; i++) print "k" i "," i % 9 "," i % 7 }' > keys.csv
    head -n 41 keys.csv > keys-0.csv
    sed 2,41d keys.csv > keys-1.csv
    how='--label price --missing 4.5 num_round=2'
    gbt train keys.csv $how -o alone.json
    train_on 2 0 'keys-{rank}.csv' $how -o own.json
    says 'left out: column "key"'
    cmp alone.json own.json
}

an_error_on_one_rank_ends_all() {
    cp towns-0.csv bad-0.csv
    { cat towns-2.csv; echo oops,t1,,low; } > bad-1.csv
    train_on 2 1 'bad-{rank}.csv' -o never.json
    says 'bad-1.csv: line 202, column "x": "oops"'
    [ ! -e never.json ]
}

# fails_with_different_arguments STATUS WORDS FIRST SECOND: one rank gets each.
fails_with_different_arguments() {
    train_on 1 "$1" $3 : -n 1 "$shared_program" train $4
    says "$2"
}

ranks_with_other_options_all_end() {
    gbt train towns.csv $towns -o start.json
    for option in '--valid towns-2.csv' '--from start.json' '--memory 1G'; do
        fails_with_different_arguments 2 "${option% *} is not the same" "towns.csv $option" towns.csv
    done
    fails_with_different_arguments 2 '--valid is not the same' 'towns.csv --valid towns.csv' 'towns.csv --valid towns-2.csv'
    fails_with_different_arguments 2 'rank 1: eta is not the same' 'towns.csv eta=0.1' towns.csv
}

# As on two machines. The files have the same size and columns.
one_path_must_name_one_file() {
    mkdir machine-0 machine-1
    printf 'x,label\n1,10\n2,20\n' > machine-0/rows.csv
    printf 'x,label\n3,30\n4,40\n' > machine-1/rows.csv
    fails launch 2 sh -c 'cd "machine-$OMPI_COMM_WORLD_RANK"; exec "$@"' sh "$shared_program" \
        train rows.csv
    says 'rows.csv is not the same file on every rank'
}

shared_program=${program%/gbt}/mpi/gbt
if ! command -v mpicc > /dev/null || ! mpirun --version 2>&1 | grep -q 'Open MPI'; then
    echo "skip mpi.sh: Open MPI is not installed"
    exit 0
fi
run_test the_program_builds_with_mpi
run_test ranks_divide_one_file
run_test ranks_stream_their_own_files
run_test queries_stay_whole
run_test a_ranks_libsvm_file_may_be_empty
run_test a_checkpoint_goes_to_any_number_of_ranks
run_test a_killed_rank_ends_all_and_others_take_over
run_test an_interrupted_rank_or_a_failed_round_keeps_the_work
run_test ranks_agree_on_id_columns_and_stored_settings
run_test an_error_on_one_rank_ends_all
run_test ranks_with_other_options_all_end
run_test one_path_must_name_one_file
