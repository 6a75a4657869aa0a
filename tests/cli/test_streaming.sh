# Several files as one table, and --memory. Each gives the bytes of one file that is loaded whole.
tests=$PWD/tests/cli
. "$tests/commands.sh"
. "$tests/shared_tables.sh"

several_files_are_one_table() {
    gbt train towns.csv $towns --valid towns-2.csv -o whole.json
    gbt train towns-0.csv towns-1.csv towns-2.csv towns-3.csv $towns --valid towns-2.csv -o parts.json
    says 'the files: 900 rows, 3 features (1 numeric, 2 categorical)'
    cmp whole.json parts.json
    gbt train search.svm $search -o whole.json
    gbt train search-0.svm search-1.svm $search -o parts.json
    cmp whole.json parts.json
}

# same_as_joined HEADER FIRST SECOND OPTION...: two files of these rows, in either order, against one.
same_as_joined() {
    header=$1
    printf "$header$2" > a.csv
    printf "$header$3" > b.csv
    printf "$header$2$3" > ab.csv
    printf "$header$3$2" > ba.csv
    shift 3
    gbt train ab.csv "$@" $exact -o whole.json
    gbt train a.csv b.csv "$@" $exact -o parts.json
    cmp whole.json parts.json
    gbt train ba.csv "$@" $exact -o whole.json
    gbt train b.csv a.csv "$@" $exact -o parts.json
    cmp whole.json parts.json
}

a_string_column_is_categorical_in_every_file() {
    same_as_joined 'x,region,label\n' '1,EU,1\n1,AS,2\n' '1,NA,9\n1,NA,9\n'
    says '25.0% missing'
    same_as_joined 'x,region,label\n' '1,EU,1\n1,AS,2\n' '1,NA,9\n1,NA,9\n' --keep-na
    says ' 0.0% missing'
    same_as_joined 'x,size,label\n' '1,100,1\n1,5,2\n' '1,20,9\n' --categorical size
    same_as_joined 'x,ticket,label\n' '1,A 1,1\n1,PC 2,2\n1,B 3,3\n1,C 9,3\n1,17,4\n' '1,18,9\n'
    same_as_joined 'x,paid,label\n' '1,partly,1\n' '1,true,5\n1,None,7\n1,,9\n'
    same_as_joined '' '0,1,EU,7,1\n0,1,AS,7,2\n' '0,1,NA,7,9\n' --ignore 0 --weight -2 --label -1
    same_as_joined 'x,label\n' '1,maybe\n2,true\n' '3,true\n4,false\n'
    same_as_joined 'x,label\n' '1,EU\n2,AS\n' '3,NA\n4,\n' --skip-unlabelled
    same_as_joined 'x,label\n' '1,true\n2,FALSE\n' '3,NA\n' --skip-unlabelled
}

# same_as_one_file FILE HEADER_LINES OPTION...: in three parts, and streamed.
same_as_one_file() {
    file=$1
    top=$2
    shift 2
    for part in 0 1 2; do
        awk -v top="$top" -v part=$part 'NR <= top || int((NR - top - 1) / 40) == part' "$file" > part$part.csv
    done
    gbt train part0.csv part1.csv part2.csv "$@" -o parts.json
    gbt train "$file" --memory 1G "$@" -o streamed.json
    gbt train "$file" "$@" -o whole.json
    cmp whole.json parts.json
    cmp whole.json streamed.json
}

# No part has enough rows to identify the id column. The colour is of no use until the second round.
awk 'BEGIN { print "w,customer,x,colour,price"
    for (i = 0; i < 120; i++) print 1 + i % 2 ",c" i "," (i % 7 ? i % 2 : -999) ",k" i % 3 "," 100 * (i % 2) + i % 3 }' \
    > orders.csv

an_id_column_is_left_out_however_the_rows_come() {
    cut -d , -f 1,3- orders.csv > anonymous.csv
    how='--label price --weight w --missing -999 num_round=3'
    same_as_one_file orders.csv 1 $how --valid anonymous.csv
    says 'left out: column "customer"'
    gbt train anonymous.csv $how --valid ./anonymous.csv -o without.json
    cmp whole.json without.json
    same_as_one_file orders.csv 1 $how --categorical customer
    says 'customer (120)'
    gbt cv orders.csv $how
    says 'left out: column "customer"'
    sed 1d orders.csv > bare.csv
    same_as_one_file bare.csv 0 --no-header --label -1 --weight 0 num_round=3 --valid ./bare.csv
    says 'left out: column "1"'
}

categories_that_a_model_dropped_are_found_again() {
    how='--label price --ignore w eta=1 max_depth=1'
    gbt train orders.csv $how num_round=1 -o first.json
    fails grep -q '107,48' first.json # "k0"
    same_as_one_file orders.csv 1 --from first.json num_round=8 --valid ./orders.csv
    gbt dump whole.json
    grep -q colour out
}

each_file_may_have_side_files() {
    for name in search search-0 search-1; do
        sed 's/^\([0-9]\)[^ ]* qid:[0-9]*/\1/' $name.svm > plain-$name.svm
        awk 'NR % 7 == 0 { print 7 }' $name.svm > plain-$name.svm.query
    done
    gbt train plain-search.svm $search -o whole.json
    gbt train plain-search-0.svm plain-search-1.svm $search -o parts.json
    cmp whole.json parts.json
    gbt train plain-search-0.svm plain-search-1.svm $search --memory 1G -o streamed.json
    cmp whole.json streamed.json
    rm plain-search-1.svm.query
    refuses 1 'queries' train plain-search-0.svm plain-search-1.svm $search
}

files_that_disagree_are_refused() {
    printf 'x,town,rare,label\n1,7,,low\n' > numbered.csv
    refuses 1 'numbered.csv: column "town" has numbers such as 7 here' train towns.csv numbered.csv
    gbt train towns.csv numbered.csv --categorical town num_round=1
    printf 'x,town,rare,label\n1,t1,,3\n' > scored.csv
    refuses 1 'scored.csv: column "label" has numbers such as 3 here' train scored.csv towns.csv
    printf 'x,TOWN,rare,label\n1,new,,low\n' > upper_case.csv
    refuses 1 'in how it spells the name of a categorical column' train towns.csv upper_case.csv
    printf 'x,town,label\n1,t1,low\n' > narrow.csv
    refuses 1 'narrow.csv: no column is named "rare"' train towns.csv narrow.csv
    refuses 2 'standard input is not a regular file' train - --memory 1G
    refuses 2 'such as 500M' train towns.csv --memory lots
}

# A .npy file of bytes with two columns: npy ROWS VALUES
npy() {
    printf '\223NUMPY\001\000\072\000'
    echo "{'descr': '|u1', 'fortran_order': False, 'shape': ($1, 2)}"
    printf "$2"
}

some_files_may_have_no_rows() {
    : > nothing
    gbt train search.svm $search -o whole.json
    gbt train nothing search.svm $search -o parts.json
    cmp whole.json parts.json
    refuses 1 'nothing: the file is empty' train towns.csv nothing

    npy 0 '' > none.npy
    npy 3 '\001\002\003\004\007\006' > three.npy
    gbt train three.npy --label 0 num_round=2 -o whole.json
    gbt train none.npy three.npy --label 0 num_round=2 -o parts.json
    cmp whole.json parts.json
    refuses 1 'no rows' train none.npy --label 0
}

a_stream_gives_the_same_model() {
    gbt train towns.csv $towns -o whole.json
    gbt train towns-0.csv towns-1.csv towns-2.csv $towns --memory 1G -o streamed.json
    cmp whole.json streamed.json
    gbt train search.svm $search -o whole.json
    gbt train search.svm $search --memory 1.5g -o streamed.json
    cmp whole.json streamed.json
    gbt train search.svm $search --memory 1K --cache . -o on_disk.json
    cmp whole.json on_disk.json
}

a_stream_continues_a_model_grown_on_other_rows() {
    gbt train towns-0.csv $towns -o first.json
    gbt train towns.csv --from first.json num_round=3 --allow-unseen -o whole.json
    gbt train towns.csv --from first.json num_round=3 --allow-unseen --memory 1G -o streamed.json
    cmp whole.json streamed.json
}

# The file has several batches, and the limit leaves no room for their bins.
bins_on_disk_give_the_same_model() {
    awk 'BEGIN { print "a,b,label"; for (i = 0; i < 70000; i++) print i % 997 ",c" i % 13 "," i % 997 + i % 13 }' \
        > long.csv
    mkdir cache
    gbt train long.csv num_round=2 nthread=1 -o whole.json
    gbt train long.csv num_round=2 nthread=1 --memory 1K --cache cache -o on_disk.json
    cmp whole.json on_disk.json
    [ -z "$(ls cache)" ]
    refuses 1 absent train long.csv --memory 1K --cache absent
}

# fails_with_small_file_limit ARGS... must fail when no file may pass two blocks, which leaves room for the message.
fails_with_small_file_limit() {
    status=0
    (ulimit -f 2 && exec "$program" "$@") > out 2> err || status=$?
    [ "$status" -eq 1 ]
    says 'File too large'
}

a_file_that_cannot_grow_is_an_error_and_leaves_nothing() {
    gbt train towns.csv $towns -o whole.json
    mkdir tight
    fails_with_small_file_limit train towns.csv $towns --quiet --memory 1K --cache tight
    says 'cache folder'
    TMPDIR=tight fails_with_small_file_limit train towns.csv $towns --quiet -o tight/model.json
    fails_with_small_file_limit predict whole.json towns.csv -o tight/predictions.csv
    [ -z "$(ls -A tight)" ]
}

run_test several_files_are_one_table
run_test a_string_column_is_categorical_in_every_file
run_test an_id_column_is_left_out_however_the_rows_come
run_test categories_that_a_model_dropped_are_found_again
run_test each_file_may_have_side_files
run_test files_that_disagree_are_refused
run_test some_files_may_have_no_rows
run_test a_stream_gives_the_same_model
run_test a_stream_continues_a_model_grown_on_other_rows
run_test bins_on_disk_give_the_same_model
run_test a_file_that_cannot_grow_is_an_error_and_leaves_nothing
