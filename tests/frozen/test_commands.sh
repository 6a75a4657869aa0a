# A user's script, which has every command and option of a release. See README.md before editing.
frozen=$PWD/tests/frozen/0.1
. tests/cli/commands.sh

stump='num_round=1 eta=1 lambda=0 min_child_weight=0'

a_stored_checkpoint_finishes_its_run() {
    gbt predict "$frozen/finished.gbt" "$frozen/table.csv" -o expected
    for format in json ubj gbt; do
        gbt train "$frozen/table.csv" --valid "$frozen/table.csv" --label price max_depth=2 \
            eta=1.9 rate_drop=0.3 subsample=0.8 early_stopping_rounds=9 num_round=12 \
            --from "$frozen/checkpoint.$format" -o resumed.json
        gbt predict resumed.json "$frozen/table.csv"
        cmp out expected
    done
}

training_takes_its_options() {
    printf '%s\n' $stump > stump.conf
    gbt train steps.csv --params stump.conf --feature-weight x=2 --quiet --memory 1G --cache . \
        --checkpoint state.ubj --checkpoint-every 1 -o stump.json
    [ -s state.ubj ]
    gbt predict stump.json steps.csv --output value device=cpu --rounds best nthread=2
    prints prediction 10 10 20 20
}

predictions_come_in_every_kind() {
    gbt train steps.csv $stump -o stump.json
    head -n 2 steps.csv > first.csv
    gbt predict stump.json first.csv --output margin
    prints margin 10
    gbt predict stump.json first.csv --output leaf
    prints tree_0 1
    for kind in shap approximate-shap; do
        gbt predict stump.json first.csv --output $kind
        prints x,colour,bias -5,0,15
    done
    gbt predict stump.json first.csv --output interactions
    grep -qx -- -5,0,0,0,0,0,0,0,15 out
}

columns_take_roles() {
    printf 'a,b,w,q,m,y,top\n1,1,1,7,15,10,11\nodd,1,1,7,15,10,11\n3,2,1,7,15,20,21\n' > roles.csv
    kinds='--numeric a --categorical b --label y'
    gbt train roles.csv $kinds --weight w --margin m --ignore q --ignore top $stump -o roles.json
    gbt predict roles.json roles.csv --numeric a --margin m
    prints prediction 10 10 20
    gbt train roles.csv $kinds --query q objective=rank:pairwise $stump -o roles.json
    gbt train roles.csv $kinds --label-upper top objective=survival:aft $stump -o roles.json
}

options_say_how_a_file_is_written() {
    printf 'made today\nx;label\n1,5;10\n3,5;20\n4;-\n5\n' > odd.txt
    gbt train odd.txt --format csv --separator ';' --decimal , --header --skip-lines 1 \
        --missing - --skip-unlabelled --skip-bad-rows $stump -o odd.json
    printf '3.4\n3.5\n' > bare.csv
    gbt predict odd.json bare.csv --no-header
    prints prediction 10 20
}

options_settle_what_is_ambiguous() {
    printf 'day,land,m,label\n1/2/2024,NA,0,10\n2/1/2024,DE,0,20\n' > days.csv
    gbt train days.csv --dates day-first --keep-na --margin m $stump base_score=0 -o days.json
    printf 'day,land\n2024-02-01,a\n2024-02-01,b\n2024-01-02,c\n' > new.csv
    gbt predict days.json new.csv --no-margin --allow-unseen --rounds all
    prints prediction 10 10 20
    gbt convert days.json renamed.json --categories land=Germany,Namibia
    printf '10 0:1\n20 0:2\n' > rows.svm
    gbt train rows.svm $stump -o rows.json
    printf '0:2 5:1\n' > unlabelled.svm
    gbt predict rows.json unlabelled.svm --libsvm-labels no --ignore-extra-indices
    prints prediction 20
    printf 'x label\n1 10\n' > spaced.txt
    gbt train spaced.txt --separator space -o /dev/null
}

models_are_scored_and_cross_validated() {
    gbt train steps.csv $stump -o stump.json
    gbt eval stump.json steps.csv eval_metric=mae
    prints metric,value mae,0
    gbt cv steps.csv --folds 2 --stratified $stump
    grep -q '^1,0,0,' out
    gbt cv steps.csv --folds 4 --group x $stump
    grep -q '^round,train-rmse-mean,train-rmse-std,test-rmse-mean,test-rmse-std$' out
}

models_are_shown() {
    gbt train steps.csv $stump -o stump.json
    gbt inspect stump.json --importance gain --top 1
    grep -q reg:squarederror out
    gbt dump stump.json --format text --tree 0 --statistics
    grep -qF '[x<3]' out
    grep -qF gain=100 out
    gbt report stump.json steps.csv --class 0 -o report.html
    grep -q '<svg' report.html
}

models_are_converted_and_embedded() {
    gbt train steps.csv $stump eta=0.5 num_round=3 -o three.json
    gbt convert three.json second.gbt --skip-rounds 1 --rounds 2 --no-statistics \
        --set by=me --unset by
    gbt predict second.gbt steps.csv
    prints prediction 13.75 13.75 16.25 16.25
    gbt embed three.json --name steps --statistics
    grep -qF 'steps[]' out
}

the_program_describes_itself() {
    gbt help
    grep -q train out
    gbt train --help
    grep -q -- --label out
    gbt params depth
    grep -q max_depth out
    gbt --version
    grep -q '^gbt [0-9]' out
    exits 1 predict absent.json steps.csv
    exits 2 no-such-command
}

run_test a_stored_checkpoint_finishes_its_run
run_test training_takes_its_options
run_test predictions_come_in_every_kind
run_test columns_take_roles
run_test options_say_how_a_file_is_written
run_test options_settle_what_is_ambiguous
run_test models_are_scored_and_cross_validated
run_test models_are_shown
run_test models_are_converted_and_embedded
run_test the_program_describes_itself
