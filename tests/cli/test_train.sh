# gbt train, and the program's help and exit statuses.
. tests/cli/commands.sh

the_data_is_summarised() {
    gbt train "$penguins" --label species num_round=3 -o model.json
    [ ! -s out ]
    says '344 rows, 7 features (5 numeric, 2 categorical), 0.8% missing'
    says 'categorical: island (3), sex (2)'
    says '3 classes: Adelie, Chinstrap, Gentoo'
    says 'objective multi:softprob'
    [ "$(grep -c '^round [1-3]/3  train-mlogloss 0\.[0-9]*$' err)" -eq 3 ]
    fails says warning
    gbt train "$penguins" --label species num_round=3 -o quiet.json --quiet
    [ ! -s err ]
    cmp model.json quiet.json
    gbt train steps.csv num_round=1 verbosity=2
    for item in 'to read' 'to set up' 'for gradients' 'to grow' 'to score' 'on the host' 'on the device'; do
        grep -q "[0-9] $item" err
    done
}

a_misspelt_option_gets_a_suggestion() {
    refuses 2 'no option --skip-unlabeled; did you mean --skip-unlabelled?' train steps.csv --skip-unlabeled
    refuses 2 'no option --output; did you mean -o?' train steps.csv --output model.json
    refuses 2 'no option --colour; see' train steps.csv --colour
    refuses 1 'takes labels from 0 to 1' train steps.csv objective=binary:logistic
    says 'name their column in --categorical too'
    gbt train steps.csv objective=binary:logistic --categorical label num_round=1
    fails says 'name their column'
}

suspicious_columns_get_warnings() {
    awk 'BEGIN { print "no,key,price,day,town,size,label"
        for (i = 1; i <= 40; i++) {
            print i ",k" i "," i % 3 " kr 5,0" 1 + i % 3 ".44.2024," (i % 2 ? "Oslo" : "oslo") "," i * i ",1"
        } }' > odd.csv
    gbt train odd.csv num_round=1
    says 'column "no" looks like an id'
    says 'column "key" looks like an id'
    says 'column "price" is read as categorical'
    says 'column "day" is read as categorical'
    says 'column "town" has both'
    fails says '"size"'
    gbt train odd.csv num_round=1 --ignore no --ignore=key
    says '4 features'
    says 'left out: 2 columns'
    fails says 'like an id'
    awk 'BEGIN { for (i = 1; i <= 40; i++) print 1000000 + 977 * i "," i % 5 "," i % 2 }' > bare.csv
    gbt train bare.csv --label -1 num_round=1
    says 'feature 0 looks like an id; --ignore 0 leaves it out'
    fails says 'feature 1'
    awk -F , -v OFS=, '{ print $3, $2, $1 }' bare.csv > turned.csv
    gbt train turned.csv --label -3 num_round=1
    says 'feature 1 looks like an id; --ignore 2 leaves it out'
    gbt train turned.csv --label -3 --categorical 2 --memory 1G num_round=1
    says 'feature 1 looks like an id; --ignore 2 leaves it out'
    awk 'BEGIN { print "dots,dashes,mass,code,label"
        for (i = 1; i <= 25; i++) print i ".44.2024," i "-Box-24," i ".5 kg 3,-" i % 3 ".5," (i % 2 ? "no" : "yes") }' \
        > forms.csv
    gbt train forms.csv --categorical code num_round=1
    for column in dots dashes mass; do
        says "column \"$column\" is read as categorical"
    done
    fails says 'column "code"'
}

validation_sets_are_scored_and_stop_training() {
    # After one stump at half strength, both rows are 2.5 from these labels.
    printf 'label,colour,x\n15,red,1\n15,red,4\n' > flat.csv
    gbt train steps.csv --valid ./steps.csv --valid flat.csv eta=0.5 lambda=0 early_stopping_rounds=2 \
        -o model.json
    says 'round 1/100  valid1-rmse 2.5  valid2-rmse 2.5'
    says 'round 3/100  valid1-rmse 0.625  valid2-rmse 4.375'
    says 'kept the best, round 1: valid1-rmse 2.5'
    gbt predict model.json flat.csv
    prints prediction 12.5 17.5
    gbt inspect model.json
    grep -q 'best score  2.5 after 1 round$' out
    gbt train steps.csv --valid flat.csv --valid steps.csv eta=0.5 lambda=0 eval_metric=rmse
    says 'round 1/100  train-rmse 2.5  valid-rmse 2.5'
}

weights_come_from_a_column() {
    printf 'x,w,label\n1,3,0\n1,1,8\n' > weighted.csv
    gbt train weighted.csv --weight w $exact -o model.json
    gbt predict model.json weighted.csv
    prints prediction 2 2
}

standard_input_gives_the_same_model() {
    gbt train "$penguins" --label species num_round=2 -o file.json
    gbt train - --label SPECIES num_round=2 nthread=3 -o pipe.json < "$penguins"
    cmp file.json pipe.json
}

gzip_is_decompressed_and_checked() {
    gzip < "$penguins" > packed.csv.gz
    gbt --version
    if grep -q 'gzip: no' out; then
        refuses 1 'compressed; unpack it first' train packed.csv.gz
        return
    fi
    gbt train "$penguins" --label species num_round=2 -o file.json
    gbt train packed.csv.gz --label species num_round=2 -o packed.json
    cmp file.json packed.json
    head -c 2000 packed.csv.gz > cut.csv.gz
    refuses 1 'damaged or cut off' train cut.csv.gz --label species
}

other_formats_are_named() {
    for start in BZh91AY '\3757zXZ' '\050\265\057\375'; do
        printf "${start}rest" > other
        refuses 1 'other: the file is compressed; unpack it first' train other
    done
    for start in 'PK\003\004' '\320\317\021\340' 'PAR1\025'; do
        printf "${start}rest" > other
        refuses 1 'Parquet; save it as CSV' train - < other
    done
    printf 'PAR1,label\n1,2\n' > plain.csv
    gbt train plain.csv num_round=1
}

a_terminal_gets_a_bar() {
    TERM=xterm script -qec "'$program' train steps.csv num_round=4" /dev/null > screen
    grep -q '\[#####\.*\] 1/4  train-rmse [0-9.]*  0:0[0-9] left' screen
    fails grep -q 'round 2/4' screen
}

a_usage_error_exits_with_2() {
    exits 2
    refuses 2 'not a command' trian
    refuses 2 'usage: gbt train DATA' train
    refuses 2 'no option --lable' train steps.csv --lable x
    refuses 2 '--label needs a value' train steps.csv --label
    refuses 2 'one argument too many' cv steps.csv steps.csv
    refuses 2 'max_depth' train steps.csv max_dept=3
    refuses 2 'eta' train steps.csv eta=fast
    refuses 2 '--valid FILE' train steps.csv early_stopping_rounds=3
    refuses 2 'names no format' train steps.csv -o model.txt
    refuses 2 'would be overwritten' train steps.csv -o ./steps.csv
}

options_that_cannot_work_are_refused_before_training() {
    refuses 2 'without objective=survival:aft' train steps.csv --label-upper x
    gbt train steps.csv num_round=3 -o model.json
    cp model.json before.json
    refuses 2 'drop --checkpoint' train steps.csv --from model.json -o model.json num_round=3 \
        process_type=update updater=refresh --checkpoint state.json --checkpoint-every 1
    cmp model.json before.json
}

a_failed_round_leaves_the_earlier_ones_in_the_checkpoint() {
    echo old > model.json
    refuses 1 'in round 1 is not a finite' train steps.csv eta=1e30 base_score=0 -o model.json \
        --checkpoint state.json --checkpoint-every 50
    grep '"num_trees":"1"' state.json
    [ "$(cat model.json)" = old ]
}

a_failure_exits_with_1_and_keeps_the_old_model() {
    echo old > model.json
    refuses 1 'absent.csv' train absent.csv -o model.json
    refuses 1 'the columns are species, island,' train "$penguins" -o model.json
    refuses 1 'line 5, column "sex": the label is missing' train "$penguins" --label sex
    refuses 1 'means classification' train "$penguins" --label island objective=reg:squarederror
    refuses 1 'every label is "red"' train steps.csv --label colour
    refuses 1 'row 0' train steps.csv objective=binary:logistic -o model.json
    head -n 1 steps.csv > bare.csv
    refuses 1 'no rows' train bare.csv
    refuses 1 'cannot write' train steps.csv -o absent/model.json
    fails says round
    [ "$(cat model.json)" = old ]
}

control_characters_in_names_are_replaced() {
    printf 'a\033[2Jb\302\233,label\nx\007,1\n' > codes.csv
    gbt train codes.csv num_round=1
    says 'a?[2Jb? (1)'
}

a_parameter_written_as_an_option_gets_a_hint() {
    refuses 2 'write max_depth=VALUE' train steps.csv --max-depth 3
    refuses 2 'write learning_rate=VALUE' cv steps.csv --learning_rate=0.1
}

help_covers_every_command() {
    gbt help
    commands=$(sed -n 's/^  \([a-z-]*\)  .*/\1/p' out)
    [ "$(echo "$commands" | wc -l)" -ge 3 ]
    for command in $commands; do
        gbt "$command" --help
        grep -q "^usage: gbt $command" out
    done
    gbt params depth
    grep -q '^max_depth=6$' out
    gbt --version
    grep -q '^vector level: ' out
}

run_test the_data_is_summarised
run_test a_misspelt_option_gets_a_suggestion
run_test suspicious_columns_get_warnings
run_test validation_sets_are_scored_and_stop_training
run_test weights_come_from_a_column
run_test standard_input_gives_the_same_model
run_test_with gzip gzip_is_decompressed_and_checked
run_test other_formats_are_named
run_test_with script a_terminal_gets_a_bar
run_test a_usage_error_exits_with_2
run_test options_that_cannot_work_are_refused_before_training
run_test a_failed_round_leaves_the_earlier_ones_in_the_checkpoint
run_test a_failure_exits_with_1_and_keeps_the_old_model
run_test control_characters_in_names_are_replaced
run_test a_parameter_written_as_an_option_gets_a_hint
run_test help_covers_every_command
