# Training options of the command line: parameter files, margins, continued training,
# cross-validation and scoring.
. tests/cli/commands.sh

sampled="--label species subsample=0.7 colsample_bytree=0.7 seed=3"

the_command_line_overrides_the_parameter_file() {
    printf '\357\273\277# mine\r\n\r\neta = 0.5  # slow\r\nmax_depth="2"\r\nnum_round = 9' > my.conf
    gbt train "$penguins" --label species num_round=2 --params my.conf -o file.json
    gbt train "$penguins" --label species num_round=2 eta=0.5 max_depth=2 -o line.json
    cmp file.json line.json
    printf 'eta = 1\r\n\r\nmax_dept = 2\r\n' > bad.conf
    refuses 2 'bad.conf, line 3: ' train steps.csv --params bad.conf
    echo 'eta 1' > bad.conf
    refuses 2 'line 1: "eta 1" is not name = value' train steps.csv --params bad.conf
    echo 'eval[test] = "a.txt"' > bad.conf
    refuses 2 'use --valid instead' train steps.csv --params bad.conf
}

margins_replace_the_intercept() {
    printf 'x,offset,label\n1,100,101\n2,200,203\n' > offset.csv
    gbt train offset.csv --margin offset $exact -o model.json
    gbt predict model.json offset.csv --margin offset
    prints prediction 101 203
    gbt eval model.json offset.csv --margin offset
    prints metric,value rmse,0
}

feature_weights_affect_column_sampling() {
    gbt train steps.csv $exact colsample_bytree=0.5 --feature-weight x=0 -o model.json
    gbt predict model.json steps.csv
    prints prediction 15 15 15 15
    gbt train steps.csv $exact colsample_bytree=0.5 --feature-weight colour=0 -o model.json
    gbt predict model.json steps.csv
    prints prediction 10 10 20 20
    refuses 2 'names no feature' train steps.csv --feature-weight y=1
}

more_rounds_equal_a_longer_run() {
    gbt train "$penguins" $sampled num_round=6 num_parallel_tree=2 -o whole.json
    gbt train "$penguins" $sampled num_round=3 num_parallel_tree=2 -o half.ubj
    gbt train "$penguins" $sampled num_round=3 --from half.ubj -o rest.json
    says 'round 4/6'
    cmp whole.json rest.json
}

eval_scores_a_saved_model() {
    printf 'x,label\n1,no\n1,yes\n1,yes\n1,yes\n' > unbalanced.csv
    gbt train unbalanced.csv num_round=1 eta=0 base_score=0.5 -o model.json
    gbt eval model.json unbalanced.csv eval_metric=error,auc
    prints metric,value error,0.75 auc,0.5
    gbt eval model.json unbalanced.csv
    grep -q '^logloss,0.693147' out
    refuses 2 'loglos' eval model.json unbalanced.csv eval_metric=error eval_metric=loglos
}

# With one fold for each label, a model that is only a mean misses the other label by 10.
cv_keeps_groups_together() {
    printf 'x,g,label\n1,a,10\n1,b,20\n1,a,10\n1,b,20\n' > groups.csv
    gbt cv groups.csv --group g --folds 2 num_round=2
    prints round,train-rmse-mean,train-rmse-std,test-rmse-mean,test-rmse-std 1,0,0,10,0 2,0,0,10,0
    gbt cv groups.csv --ignore g --stratified --folds 2 num_round=1
    tail -n 1 out | grep -qx 1,5,0,5,0
    refuses 1 '3 folds need' cv groups.csv --group g --folds 3
    refuses 2 '2 or more' cv groups.csv --folds 0
    refuses 2 'cannot be used with' cv groups.csv --group g --stratified
    refuses 2 'cannot be used with' cv groups.csv --query g --stratified
}

# No round improves on the first.
cv_ends_its_table_at_the_best_round() {
    printf 'x,g,label\n1,a,10\n1,b,20\n1,a,10\n1,b,20\n' > groups.csv
    gbt cv groups.csv --group g --folds 2 num_round=9 early_stopping_rounds=2
    prints round,train-rmse-mean,train-rmse-std,test-rmse-mean,test-rmse-std 1,0,0,10,0
}

an_auc_of_nan_is_explained() {
    printf 'x,label\n1,0\n2,0\n3,1\n4,1\n' > few.csv
    gbt cv few.csv --folds 4 objective=binary:logistic eval_metric=auc num_round=1
    says 'test-auc is nan, since a fold has no row of some class'
    fails says 'train-auc is nan'
    gbt cv few.csv --folds 2 --stratified objective=binary:logistic eval_metric=auc num_round=1
    fails says nan
}

more_rounds_warn_of_new_categories_only_in_validation_data() {
    printf 'x,colour,label\n1,red,10\n1,pink,20\n' > old.csv
    gbt train old.csv $exact -o model.json
    printf 'x,colour,label\n1,red,10\n2,blue,10\n3,green,20\n' > new.csv
    for way in --quiet --memory=1M; do
        gbt train new.csv --from model.json num_round=1 $way
        fails says 'unseen category'
        gbt train old.csv --valid new.csv --allow-unseen --from model.json num_round=1 $way
        says '2 values with an unseen category'
        says 'the first in column "colour"'
    done
}

# Within each query the larger x is the more relevant; across the two it is not.
queries_come_from_a_column_or_from_libsvm() {
    printf 'q,x,label\nb,1,2\nb,2,3\na,3,0\na,4,1\n' > search.csv
    printf '2 qid:9 0:1\n3 qid:9 0:2\n0 qid:4 0:3\n1 qid:4 0:4\n' > search.svm
    ranking='objective=rank:pairwise min_child_weight=0 num_round=5'
    gbt train search.csv --query q $ranking -o csv.json
    gbt eval csv.json search.csv --query q eval_metric=ndcg
    prints metric,value ndcg,1
    gbt predict csv.json search.csv -o expected
    gbt train search.svm $ranking -o svm.json
    gbt predict svm.json search.svm
    cmp out expected
    printf 'q,x,label\nb,1,2\na,2,3\nb,3,0\n' > scattered.csv
    refuses 1 'row 2' train scattered.csv --query q $ranking
}

# The first row has an event at time 10, and the second is right-censored at 10.
survival_bounds_come_from_two_columns() {
    printf 'x,low,high\n1,10,10\n2,10,\n' > lives.csv
    gbt train lives.csv --label low --label-upper high objective=survival:aft min_child_weight=0 \
        -o model.json
    gbt predict model.json lives.csv
    awk 'NR == 2 && ($1 < 9.9 || $1 > 10.1) || NR == 3 && $1 < 20 { exit 1 }' out
}

run_test the_command_line_overrides_the_parameter_file
run_test margins_replace_the_intercept
run_test feature_weights_affect_column_sampling
run_test more_rounds_equal_a_longer_run
run_test eval_scores_a_saved_model
run_test cv_keeps_groups_together
run_test cv_ends_its_table_at_the_best_round
run_test an_auc_of_nan_is_explained
run_test more_rounds_warn_of_new_categories_only_in_validation_data
run_test queries_come_from_a_column_or_from_libsvm
run_test survival_bounds_come_from_two_columns
