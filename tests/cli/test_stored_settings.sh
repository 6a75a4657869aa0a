# A model stores its parameters, columns and missing values, and can be given category names.
. tests/cli/commands.sh

# The stump gives the margin plus 1 where x is under 3, and plus 3 where it is larger or missing.
printf 'x,base,w,price\n1,100,1,101\n2,200,3,201\n5,300,1,303\n-999,400,1,403\n' > shop.csv
shop='--label price --margin base --weight w --missing -999'

columns_and_missing_values_need_no_repeating() {
    gbt train shop.csv $shop $exact -o model.json
    gbt convert model.json lean.gbt --no-statistics
    sed 's/-999/-999.0/' shop.csv > floats.csv
    for model in model.json lean.gbt; do
        gbt predict $model floats.csv
        prints prediction 101 201 303 403
    done
    sed 's/201$/203/' shop.csv > off.csv
    gbt eval model.json off.csv eval_metric=mae
    prints metric,value mae,1 # 3 x 2 / 6
    gbt report model.json off.csv
    grep -q 'rmse 1.41421' out
    gbt inspect model.json
    for line in 'label  *"price"' 'weight  *"w"' 'margin  *"base"' 'missing  *"-999"' \
        'parameters  eta=1 lambda=0 min_child_weight=0'; do
        grep -qx "$line" out
    done
}

options_override_stored_settings() {
    gbt train shop.csv $shop $exact -o model.json
    gbt predict model.json shop.csv --missing 1
    prints prediction 103 201 303 401
    gbt predict model.json shop.csv --margin w
    prints prediction 2 4 4 4
    cut -d , -f 1 shop.csv > bare.csv
    refuses 1 --no-margin predict model.json bare.csv
    gbt predict model.json bare.csv --no-margin
}

metrics_are_stored_and_replaced() {
    gbt train steps.csv $exact eval_metric=mae,rmse -o model.json
    gbt eval model.json steps.csv
    prints metric,value mae,0 rmse,0
    gbt eval model.json steps.csv eval_metric=mape
    prints metric,value mape,0
    gbt train steps.csv --from model.json num_round=1 eval_metric=mape eval_metric=mae -o more.json
    grep -qx 'round 2/2  train-mape 0  train-mae 0' err
}

# eval gives the score that training last showed.
scores_like_training() {
    data=$1
    shift
    gbt train "$data" "$@" num_round=3 min_child_weight=0 -o model.json
    shown=$(sed -n 's/^round 3\/3  train-//p' err)
    gbt eval model.json "$data"
    [ "$(awk -F , 'NR == 2 { printf "%s %.6g", $1, $2 }' out)" = "$shown" ]
}

eval_scores_every_kind_of_model() {
    printf 'q,x,low,high\na,1,1,2\na,2,3,\na,2,0.5,4\nb,3,2,2\nb,1,4,5\n' > kinds.csv
    scores_like_training kinds.csv --label low --label-upper high --ignore q objective=survival:aft \
        aft_loss_distribution=logistic aft_loss_distribution_scale=2
    scores_like_training kinds.csv --label low --ignore q --ignore high objective=survival:cox
    scores_like_training kinds.csv --label low --ignore q objective=reg:quantileerror \
        quantile_alpha=0.2,0.9
    scores_like_training kinds.csv --label x --query q objective=rank:ndcg eval_metric=ndcg@1
}

more_rounds_use_the_stored_settings() {
    how='--label species --missing 3750 --ignore year --feature-weight island=3 eta=0.1 max_depth=2
        colsample_bytree=0.5 seed=5 eval_metric=merror'
    gbt train "$penguins" $how num_round=6 -o whole.json
    gbt train "$penguins" $how num_round=3 -o half.json
    for way in --quiet --memory=1G; do
        gbt train "$penguins" --from half.json num_round=3 $way -o rest.json
        cmp whole.json rest.json
    done
    gbt train "$penguins" --from half.json num_round=3 learning_rate=0.2 -o faster.json
    gbt inspect faster.json
    grep -q 'eta=0.2 .*max_depth=2' out
}

stored_early_stopping_needs_a_validation_set() {
    gbt train steps.csv --valid steps.csv early_stopping_rounds=3 num_round=2 -o model.json \
        --checkpoint state.json
    gbt train steps.csv --from model.json num_round=2 -o more.json
    grep -q '"num_trees":"4"' more.json
    refuses 2 'needs its --valid FILE' train steps.csv --from state.json -o more.json
    gbt train steps.csv --from state.json --valid steps.csv -o same.json
    cmp model.json same.json
}

an_update_keeps_every_round_and_is_not_repeated() {
    gbt train steps.csv num_round=120 eta=0.01 -o model.json --quiet
    gbt train steps.csv --from model.json process_type=update updater=refresh -o new.json --quiet
    grep -q '"num_trees":"120"' new.json
    gbt train steps.csv --from new.json num_round=1 -o more.json
    grep -q '"num_trees":"121"' more.json
}

a_model_of_scikit_learn_stops_at_its_best_round() {
    gbt train steps.csv $exact eta=0.5 num_round=3 -o three.json
    gbt convert three.json marked.json --set best_iteration=1 --set 'scikit_learn={}'
    sed 's/"version":\[3,4,0\]/"version":[3,4,2]/' marked.json > class.json # as XGBoost signs it
    gbt convert class.json class.gbt
    gbt predict class.gbt steps.csv
    prints prediction 11.25 11.25 18.75 18.75
    gbt predict class.gbt steps.csv --rounds all
    prints prediction 10.625 10.625 19.375 19.375
    gbt convert class.json second.json --skip-rounds 1
    gbt predict second.json steps.csv
    prints prediction 13.75 13.75 16.25 16.25
}

# Its codes 0 to 3 predict 10 to 40, and like XGBoost's older files it does not name them.
make_unnamed_model() {
    printf 'a=b,label\np,10\nq,20\nr,30\ns,40\n' > named.csv
    gbt train named.csv $exact -o named.json
    gbt convert named.json codes.json --categories a=b=codes
    gbt convert codes.json unnamed.json --set 'gbt.unknown_categories=[0]'
}

categories_are_given_inline_or_in_a_file() {
    make_unnamed_model
    printf 'a=b,label\n@z,40\n"x,""y""",10\n"two\nlines",30\ncodes,20\n' > odd.csv
    refuses 1 --categories predict unnamed.json odd.csv
    gbt predict unnamed.json odd.csv --categories 'a=b="x,""y""",codes,"two
lines",@z'
    prints prediction 40 10 30 20
    printf '\357\273\277x,"y"\r\ncodes\r\n"two\nlines"\r\n@z\r\n' > list.json
    gbt convert unnamed.json stored.gbt --categories 0=@list.json
    gbt predict stored.gbt odd.csv
    prints prediction 40 10 30 20
    gbt eval unnamed.json odd.csv --categories f0=@list.json
    prints metric,value rmse,0
    gbt train odd.csv --from unnamed.json --categories 0=@list.json num_round=1 -o more.json
    says 'train-rmse 0'
    printf 'a=b\n3\n0\n' > codes.csv
    gbt predict unnamed.json codes.csv --categories '*=codes'
    prints prediction 40 10
    refuses 2 'is an input' convert unnamed.json list.json --categories 0=@list.json
}

bad_lists_of_categories_are_refused() {
    make_unnamed_model
    refuses 2 'a feature of the model' dump unnamed.json --categories 1=a,b,c,d
    refuses 2 'closing quote' inspect unnamed.json --categories '0=a,"b'
    refuses 2 'closing quote' inspect unnamed.json --categories '0="a"b,c'
    refuses 2 'no categories' embed unnamed.json --categories 0=
    refuses 2 '--categories: ' inspect unnamed.json --categories 0=a,b,b,c
    refuses 2 'use --categorical' train named.csv --categories 0=a
}

run_test columns_and_missing_values_need_no_repeating
run_test options_override_stored_settings
run_test metrics_are_stored_and_replaced
run_test eval_scores_every_kind_of_model
run_test more_rounds_use_the_stored_settings
run_test stored_early_stopping_needs_a_validation_set
run_test an_update_keeps_every_round_and_is_not_repeated
run_test a_model_of_scikit_learn_stops_at_its_best_round
run_test categories_are_given_inline_or_in_a_file
run_test bad_lists_of_categories_are_refused
