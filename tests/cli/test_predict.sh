# gbt predict.
. tests/cli/commands.sh

numeric_labels_give_one_column_per_output() {
    gbt train steps.csv $exact -o model.json
    gbt predict model.json steps.csv
    prints prediction 10 10 20 20
    [ ! -s err ]
    gbt predict model.json steps.csv --output leaf
    prints tree_0 1 1 2 2
    gbt predict model.json - --output=margin < steps.csv
    prints margin 10 10 20 20
    printf 'x,a,b\n1,1,30\n2,3,10\n' > two.csv
    gbt train two.csv --label b --label a $exact -o model.json
    gbt predict model.json two.csv
    prints prediction_0,prediction_1 30,1 10,3
}

a_row_of_empty_fields_gets_a_result() {
    gbt train steps.csv $exact -o model.json
    printf 'id,x,colour\nA,1,red\n,,\n\nB,4,red\n,,\n' > empty_fields.csv
    gbt predict model.json empty_fields.csv
    [ "$(sed -n '2p;4p' out | xargs)" = '10 20' ]
    [ "$(wc -l < out)" -eq 4 ]
    printf 'id,x,colour\nA,1,red\nB,4,red\n,,\n\n' > padded.csv
    gbt predict model.json padded.csv
    prints prediction 10 20
    [ ! -s err ]
}

shap_columns_are_named() {
    gbt train steps.csv $exact -o model.json
    for kind in shap approximate-shap; do
        gbt predict model.json steps.csv --output $kind device=cpu nthread=1
        prints x,colour,bias -5,0,15 -5,0,15 5,0,15 5,0,15
    done
    refuses 2 '"x" is a feature of the model' eval model.json steps.csv --label x
    printf '"a,b",label\n1,10\n3,20\n' > comma.csv
    gbt train comma.csv $exact -o model.json
    gbt predict model.json comma.csv --output interactions
    prints '"a,b*a,b","a,b*bias","bias*a,b",bias*bias' -5,0,0,15 5,0,0,15
    printf '1,p\n2,q\n3,r\n' > bare.csv
    gbt train bare.csv --label -1 --no-header num_round=1 -o model.json
    gbt predict model.json bare.csv --output shap --no-header --ignore -1
    [ "$(head -n 1 out)" = p:f0,p:bias,q:f0,q:bias,r:f0,r:bias ]
    refuses 2 device predict model.json bare.csv device=tpu
    refuses 2 'write -o p.csv' predict model.json bare.csv --output p.csv
    refuses 2 'write device=VALUE' predict model.json bare.csv --device gpu
    refuses 2 'predict takes no parameter eta' predict model.json bare.csv eta=1
}

string_labels_give_the_class_and_probabilities() {
    gbt train "$penguins" --label species num_round=20 -o model.json
    gbt predict model.json "$penguins"
    [ "$(head -n 1 out)" = prediction,Adelie,Chinstrap,Gentoo ]
    [ "$(wc -l < out)" -eq 345 ]
    paste -d , out "$penguins" | awk -F , 'NR > 1 {
        right += $1 == $5; total = $2 + $3 + $4; if (total < 0.9999 || total > 1.0001) exit 1 }
        END { if (right < 342) exit 1 }'
    printf 'x,label\n1,no\n1,yes\n1,yes\n1,yes\n' > unbalanced.csv
    gbt train unbalanced.csv num_round=1 eta=0 base_score=0.5 -o model.json
    gbt predict model.json unbalanced.csv
    prints prediction,no,yes no,0.5,0.5 no,0.5,0.5 no,0.5,0.5 no,0.5,0.5
    gbt train unbalanced.csv num_round=1 -o model.json
    gbt predict model.json unbalanced.csv
    grep -Eq '^yes,0\.2(5|4999)[0-9]*,0\.7(5|4999)[0-9]*$' out
}

the_positive_class_is_named_wherever_it_matters() {
    printf 'x,label\n1,stayed\n1,churned\n1,stayed\n1,stayed\n' > churn.csv
    gbt train churn.csv num_round=1 -o model.json
    says '2 classes: churned, stayed (positive)'
    for output in margin shap; do
        gbt predict model.json churn.csv --output $output
        says 'the positive class is "stayed"'
        grep -q '1\.0986' out # log(3 / 1)
    done
    gbt eval model.json churn.csv
    says 'the positive class is "stayed"'
    gbt predict model.json churn.csv
    [ ! -s err ]
}

columns_and_categories_are_matched_by_name() {
    printf 'x,colour,label\n1,red,10\n1,blue,20\n1,,20\n1,red,10\n' > colours.csv
    gbt train colours.csv $exact -o model.json
    printf 'note;colour;x\na;red;1\nb;green;1\nc;blue;1\n' > new.csv
    gbt predict model.json new.csv
    prints prediction 10 20 20
    says '1 value with an unseen category'
    says 'in column "colour"'
    printf '1,blue\n1,red\n' > bare.csv
    gbt predict model.json bare.csv
    prints prediction 20 10
    printf 'x,label\n1,10\n' > narrow.csv
    refuses 1 'no column is named "colour"' predict model.json narrow.csv
    echo colour,x > none.csv
    gbt predict model.json none.csv
    prints prediction
}

a_long_input_is_predicted_in_order() {
    gbt train steps.csv $exact -o model.json
    awk 'BEGIN { print "colour,x"; for (i = 0; i < 150000; i++) print "red," i % 7 }' |
        gbt predict model.json -
    awk 'NR > 1 && $1 != ((NR - 2) % 7 < 3 ? 10 : 20) { exit 1 } END { if (NR != 150001) exit 1 }' out
}

wide_rows() {
    yes "$(seq -s , 50 | tr -s 0-9 '[1*]')" | head -n "$1"
}

peak_kib() {
    awk '/^VmHWM/ { print $2 }' "/proc/$1/status"
}

# A write to the pipe ends only when nearly all of it has been read. The later rows are 12 MB of
# text and 24 MB of floats. ASan would keep freed memory.
memory_does_not_grow_with_the_file() {
    wide_rows 2 | sed 's/$/,1/' > wide.csv
    gbt train wide.csv --label -1 num_round=1 -o model.json
    mkfifo rows
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=0 "$program" predict model.json - < rows > out &
    exec 3> rows
    wide_rows 80000 >&3
    early=$(peak_kib $!)
    wide_rows 120000 >&3
    late=$(peak_kib $!)
    exec 3>&-
    wait $!
    [ "$(wc -l < out)" -eq 200001 ]
    [ "$late" -lt $((early + 6000)) ]
}

the_output_holds_no_formulas() {
    printf 'x,label\n1,=1+1\n2,-1\n3,"@a,""b"""\n4,-x\n5,\033[2J\n' > formulas.csv
    gbt train formulas.csv num_round=1 -o model.json
    gbt predict model.json formulas.csv
    [ "$(head -n 1 out)" = "prediction,?[2J,-1,'-x,'=1+1,\"'@a,\"\"b\"\"\"" ]
}

a_failure_leaves_no_half_written_file() {
    gbt train steps.csv $exact -o model.json
    awk 'BEGIN { print "colour,x"; for (i = 0; i < 150000; i++) print "red,1"; print "red,oops" }' \
        > late.csv
    mkdir results
    echo old > results/kept.csv
    refuses 1 'line 150002, column "x"' predict model.json late.csv -o results/kept.csv
    [ "$(cat results/*)" = old ]
    gbt predict model.json steps.csv -o results/kept.csv
    [ "$(cat results/* | xargs)" = 'prediction 10 10 20 20' ]
    head -c 200 model.json > cut.json
    refuses 1 'cut.json' predict cut.json steps.csv
    refuses 2 'value, margin, leaf' predict model.json steps.csv --output leaves
    if [ -w /dev/full ]; then
        refuses 1 'cannot write /dev/full' predict model.json steps.csv -o /dev/full
    fi
}

run_test numeric_labels_give_one_column_per_output
run_test a_row_of_empty_fields_gets_a_result
run_test shap_columns_are_named
run_test string_labels_give_the_class_and_probabilities
run_test the_positive_class_is_named_wherever_it_matters
run_test columns_and_categories_are_matched_by_name
run_test a_long_input_is_predicted_in_order
if [ -r /proc/self/status ]; then
    run_test memory_does_not_grow_with_the_file
else
    echo "skip memory_does_not_grow_with_the_file: there is no /proc"
fi
run_test the_output_holds_no_formulas
run_test a_failure_leaves_no_half_written_file
