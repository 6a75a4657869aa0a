# No work is lost and no file is damaged: interruptions, failed saves, and outputs that are inputs.
. tests/cli/commands.sh

run="$penguins --label species subsample=0.7 seed=3 nthread=1 max_depth=2"
endless="$run num_round=10000000"
# The progress lines of this run fill a pipe, so training cannot end while nobody reads.
long='steps.csv num_round=4000 eta=0.001 nthread=1'

enter() {
    mkdir "$1"
    cp steps.csv "$1"
    cd "$1"
}

# start_training ARGS... returns once the third round has shown.
start_training() {
    : > err
    ${launcher:-} "$program" train "$@" 2> err &
    child=$!
    until [ "$(grep -c '^round' err)" -ge 3 ]; do
        kill -0 $child
    done
}

# The same with the messages on a pipe, which descriptor 3 reads.
start_piped() {
    rm -f messages
    mkfifo messages
    "$program" train "$@" 2> messages &
    child=$!
    exec 3< messages
    while read -r line <&3 && [ "${line%% *}" != round ]; do :; done
}

ends_with() {
    status=0
    wait $child || status=$?
    cat err | tail -n 3
    [ "$status" -eq "$1" ]
}

# resumes FILE: two more rounds give the bytes of a run that never stopped.
resumes() {
    says "add --from $1 to resume"
    total=$(($(sed -n 's/.*interrupted after round \([0-9]*\) of.*/\1/p' err) + 2))
    gbt train $run num_round=$total --from "$1" -o resumed.json --quiet
    gbt train $run num_round=$total -o whole.json --quiet
    cmp resumed.json whole.json
}

an_interruption_keeps_the_old_model_and_resumes() {
    enter interrupted
    echo old > model.json
    chmod 600 model.json
    start_training $endless -o model.json
    kill -INT $child
    ends_with 130
    resumes model.partial.json
    ls -l model.partial.json | grep '^-rw-------'
    cp model.partial.json first
    start_training $endless -o model.json
    kill -TERM $child
    ends_with 143
    resumes model.partial-2.json
    cmp first model.partial.json
    start_training $endless -o model.json --from model.partial.json
    kill -USR1 $child
    wait $child || true
    resumes model.partial.json
    [ "$(cat model.json)" = old ]
}

an_interruption_goes_to_the_checkpoint() {
    enter checkpointed
    start_training $endless -o model.json --checkpoint state.ubj --checkpoint-every 1000000
    kill -TERM $child
    ends_with 143
    resumes state.ubj
    fails ls model*
}

a_hang_up_keeps_the_work_unless_it_is_ignored() {
    enter hung_up
    if ! sh -c 'kill -HUP $$'; then
        start_training $endless -o model.ubj
        kill -HUP $child
        ends_with 129
        resumes model.partial.ubj
    fi
    trap '' HUP
    start_piped $long -o model.json
    kill -HUP $child
    cat <&3 > err
    ends_with 0
    grep -q '"num_trees":"4000"' model.json
}

# A script's background jobs start with SIGQUIT ignored.
a_quit_signal_keeps_the_work() {
    enter quit
    ulimit -c 0
    launcher='env --default-signal=QUIT'
    start_training $endless -o model.json
    kill -QUIT $child
    ends_with 131
    resumes model.partial.json
}

a_closed_pipe_does_not_end_training() {
    enter piped
    : > err
    start_piped $long -o model.json
    exec 3<&-
    ends_with 0
    grep -q '"num_trees":"4000"' model.json
    start_piped $endless -o other.json
    exec 3<&-
    kill -INT $child
    ends_with 130
    gbt inspect other.partial.json
}

a_failed_round_keeps_the_earlier_ones() {
    enter failed
    echo old > model.json
    refuses 1 'saved 1 round in model.partial.json' train steps.csv eta=1e30 base_score=0 -o model.json
    grep -q '"num_trees":"1"' model.partial.json
    [ "$(cat model.json)" = old ]
}

a_model_whose_folder_is_gone_is_saved_elsewhere() {
    enter removed_folder
    gbt train $long -o whole.json --quiet
    mkdir models
    start_piped $long -o models/model.json
    rmdir models
    cat <&3 > err
    ends_with 1
    says 'the finished model is in model.recovered.json'
    cmp whole.json model.recovered.json
    mkdir states
    start_piped $long -o model.json --checkpoint states/state.ubj --checkpoint-every 500
    mv states gone
    cat <&3 > err
    ends_with 1
    [ "$(grep -c 'training continues' err)" -eq 1 ]
    cmp whole.json model.json
}

a_model_is_kept_without_a_path() {
    enter nameless
    gbt train steps.csv $exact -o model.json
    gbt train steps.csv $exact
    says 'saved gbt-model.json'
    gbt train steps.csv num_round=2 --quiet
    says 'saved gbt-model-2.json'
    cmp model.json gbt-model.json
    rm gbt-model*
    gbt train steps.csv $exact -o /dev/null
    gbt train steps.csv $exact --checkpoint state.ubj
    gbt train steps.csv $exact -o -
    cmp out model.json
    fails ls gbt-model*
}

a_checkpoint_never_replaces_a_finished_model() {
    enter clashes
    refuses 2 'name the same file' train steps.csv -o model.json --checkpoint ./model.json
    gbt train steps.csv num_round=2 -o model.json
    refuses 2 'the finished model in' train steps.csv --from model.json --checkpoint model.json
    gbt train steps.csv num_round=2 --from model.json -o model.json
    grep -q '"num_trees":"4"' model.json
}

a_rerun_replaces_the_checkpoint_of_a_finished_run() {
    enter rerun
    gbt train steps.csv num_round=2 --checkpoint state.json
    gbt train steps.csv num_round=3 --checkpoint state.json
    grep -q '"num_trees":"3"' state.json
    [ ! -e state.previous.json ]
    gbt train steps.csv num_round=4 --from ./state.json --checkpoint state.json
    grep -q '"num_trees":"4"' state.json
    [ ! -e state.previous.json ]
}

an_earlier_run_that_is_not_resumed_is_kept() {
    enter earlier
    gbt train steps.csv num_round=2 --checkpoint finished.json
    sed 's/num_round=2/num_round=9/' finished.json > state.json
    cp state.json unfinished.json
    gbt train steps.csv num_round=3 --checkpoint state.json
    grep -q 'unfinished run, which is now in state.previous.json' err
    cmp state.previous.json unfinished.json

    cp finished.json copy.json
    refuses 1 'saved 1 round' train steps.csv eta=1e30 base_score=0 --checkpoint finished.json
    cmp finished.previous.json copy.json
}

# The split treats zero as missing, which XGBoost's formats cannot express.
a_format_that_cannot_hold_the_model_is_refused_before_training() {
    enter formats
    printf '%s\n' tree version=v4 num_class=1 num_tree_per_iteration=1 label_index=0 \
        max_feature_idx=0 objective=regression feature_names=x feature_infos=none '' \
        Tree=0 num_leaves=2 num_cat=0 split_feature=0 split_gain=1 threshold=2.5 decision_type=4 \
        left_child=-1 right_child=-2 'leaf_value=10 20' 'leaf_weight=2 2' 'leaf_count=2 2' \
        internal_value=15 internal_weight=4 internal_count=4 shrinkage=1 '' 'end of trees' > start.txt
    for option in -o --checkpoint; do
        refuses 2 'more.json: ' train steps.csv --from start.txt $option more.json
        fails says 'round 2'
    done
    gbt train steps.csv --from start.txt num_round=1 -o more.gbt
    gbt train steps.csv --from start.txt num_round=1 -o /dev/null
    gbt train steps.csv --from start.txt num_round=1
    says 'saved gbt-model.gbt'
}

# At 10 rounds apart there would be 400.
checkpoints_grow_rarer_unless_they_are_counted() {
    enter paced
    gbt train $long verbosity=2 --checkpoint state.ubj > log
    [ "$(grep -c '^checkpoint after' err)" -lt 60 ]
    gbt train steps.csv num_round=7 verbosity=2 --checkpoint other.ubj --checkpoint-every 3
    [ "$(sed -n 's/^checkpoint after round //p' err | xargs)" = '3 6 7' ]
}

no_input_is_overwritten() {
    enter inputs
    gbt train steps.csv $exact -o model.json
    cp steps.csv rows.json
    echo 'num_round = 1' > run.json
    ln rows.json hard.json
    ln -s rows.json soft.json
    cp rows.json part0.json
    refuses 2 'is an input' predict model.json - -o rows.json < rows.json
    refuses 2 'is an input' train steps.csv --params run.json -o run.json
    refuses 2 'is an input' train steps.csv --valid rows.json --checkpoint hard.json
    refuses 2 'is an input' train 'part{rank}.json' -o part0.json
    echo 4 > rows.json.query
    refuses 2 'is an input' predict model.json rows.json -o rows.json.query
    refuses 2 'is an input' cv rows.json -o soft.json
    refuses 2 'is an input' report model.json -o model.json
    fails "$program" predict model.json rows.json >> rows.json
    cmp steps.csv rows.json
}

results_can_go_to_standard_output_by_its_name() {
    enter streams
    gbt train steps.csv $exact -o model.json
    echo before > log
    "$program" predict model.json steps.csv -o /dev/stdout >> log
    [ "$(xargs < log)" = 'before prediction 10 10 20 20' ]
}

closed_descriptors_harm_no_file() {
    enter closed
    gbt train steps.csv $exact -o model.json
    "$program" train steps.csv $exact --memory 1 --cache . -o on_disk.json <&- >&- 2>&-
    cmp model.json on_disk.json
    fails "$program" predict model.json steps.csv >&-
}

a_signal_leaves_no_draft() {
    enter drafts
    gbt train steps.csv $exact -o model.json
    mkfifo rows
    mkdir results
    "$program" predict model.json rows -o results/scores.csv &
    child=$!
    exec 3> rows
    kill -TERM $child
    ends_with 143
    [ -z "$(ls -A results)" ]
}

# In a namespace of its own, as a container has. The second file's disk has room for a small model.
a_mounted_file_is_written_in_place() {
    enter mounted
    gbt train steps.csv $exact -o model.json
    mkdir inside small
    echo old > outside.json
    : > inside/model.json
    unshare -rm sh -ec '
        mount --bind outside.json inside/model.json
        "$0" convert model.json inside/model.json
        cmp model.json outside.json
        mount -t tmpfs -o size=8k none small
        cp model.json small
        mount --bind small/model.json inside/model.json
        if "$0" train steps.csv num_round=2000 eta=0.001 --quiet -o inside/model.json 2> err; then
            exit 1
        fi
        cmp model.json inside/model.json' "$program"
    says 'No space left on device; the finished model is in inside/model.recovered.json'
    [ "$(ls -A inside | xargs)" = 'model.json model.recovered.json' ]
}

# The messages go to a full pipe, so the one that follows the survey waits for the change.
a_file_that_changes_between_passes_is_an_error() {
    enter changing
    awk 'BEGIN { print "x,label"; for (i = 0; i < 9; i++) print i "," i }' > before.csv
    sed 's/^8,8/8,7/' before.csv > after.csv
    mkfifo messages
    for way in --memory=1G before.csv; do
        for change in after.csv /dev/null steps.csv; do
            cp before.csv rows.csv
            exec 3<> messages
            exec 4< messages
            head -c 65536 /dev/zero >&3
            "$program" train rows.csv $way -o model.json 2>&3 &
            child=$!
            exec 3>&-
            until grep -q pipe_write /proc/$child/wchan; do
                kill -0 $child
            done
            cp $change rows.csv
            tr -d '\0' <&4 > err
            ends_with 1
            says 'rows.csv changed between two passes'
        done
    done
}

a_damaged_gzip_tail_is_an_error() {
    enter packed
    head -n 3 steps.csv | gzip > first.gz
    tail -n 2 steps.csv | gzip > second.gz
    gbt train steps.csv $exact -o model.json
    { cat first.gz second.gz; head -c 70000 /dev/zero; } > valid.gz
    gbt train valid.gz $exact -o packed.json
    cmp model.json packed.json
    { cat first.gz; printf x; tail -c +2 second.gz; } > bad1.gz
    { cat first.gz; head -c 1 second.gz; } > bad2.gz
    { cat first.gz; printf '\0'; cat second.gz; } > bad3.gz
    head -c $(($(wc -c < first.gz) - 1)) first.gz > bad4.gz
    { cat bad4.gz; printf x; } > bad5.gz
    for file in bad?.gz; do
        refuses 1 'gzip data is damaged' train "$file" -o packed.json
        refuses 1 'gzip data is damaged' predict model.json - -o scores.csv < "$file"
    done
}

run_test an_interruption_keeps_the_old_model_and_resumes
run_test an_interruption_goes_to_the_checkpoint
run_test a_hang_up_keeps_the_work_unless_it_is_ignored
if env --default-signal=QUIT true 2> err; then
    run_test a_quit_signal_keeps_the_work
else
    echo "skip a_quit_signal_keeps_the_work: it needs GNU env"
fi
run_test a_closed_pipe_does_not_end_training
run_test a_failed_round_keeps_the_earlier_ones
run_test a_model_whose_folder_is_gone_is_saved_elsewhere
run_test a_model_is_kept_without_a_path
run_test a_checkpoint_never_replaces_a_finished_model
run_test a_rerun_replaces_the_checkpoint_of_a_finished_run
run_test an_earlier_run_that_is_not_resumed_is_kept
run_test a_format_that_cannot_hold_the_model_is_refused_before_training
run_test checkpoints_grow_rarer_unless_they_are_counted
run_test no_input_is_overwritten
run_test results_can_go_to_standard_output_by_its_name
run_test closed_descriptors_harm_no_file
run_test a_signal_leaves_no_draft
if unshare -rm mount -t tmpfs none "$SCRATCH" 2> err; then
    run_test a_mounted_file_is_written_in_place
else
    echo "skip a_mounted_file_is_written_in_place: mount namespaces are not available"
fi
# A process that waits for a pipe shows it in /proc, and a pipe holds 16 pages.
if [ -r /proc/self/wchan ] && [ "$(getconf PAGESIZE)" -eq 4096 ]; then
    run_test a_file_that_changes_between_passes_is_an_error
else
    echo "skip a_file_that_changes_between_passes_is_an_error: it needs Linux with small pages"
fi
if "$program" --version | grep -q 'gzip: yes'; then
    run_test_with gzip a_damaged_gzip_tail_is_an_error
else
    echo "skip a_damaged_gzip_tail_is_an_error: gbt was built without zlib"
fi
