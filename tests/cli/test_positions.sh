# A feature's position is refused where a column that was left out automatically makes it ambiguous.
. tests/cli/commands.sh

awk 'BEGIN { print "a,customer,b,c,label"
    for (i = 0; i < 100; i++) print i % 5 ",c" i "," i % 9 "," i % 7 "," i % 5 + i % 9 + i % 7 }' > ids.csv

positions_after_an_id_column_are_refused() {
    for command in train 'train --memory 1G' cv; do
        refuses 2 'monotone_constraints: position 2 is ambiguous' $command ids.csv \
            'monotone_constraints={a:1, 2:-1}'
    done
    refuses 2 'position 1 is ambiguous' train ids.csv 'monotone_constraints=(1,-1)'
    refuses 2 'position 3 is ambiguous' train ids.csv 'monotone_constraints=(0,0,0,1)'
    refuses 2 'interaction_constraints: position 2' train ids.csv 'interaction_constraints=[[0,b],[2]]'
    sed 1d ids.csv > bare.csv
    refuses 2 '--feature-weight: position 2' train bare.csv --no-header --label -1 --feature-weight 2=3
}

positions_after_a_pandas_index_are_refused() {
    awk '{ print (NR == 1 ? "Unnamed: 0" : NR) "," $0 }' steps.csv > indexed.csv
    for way in --quiet --memory=1G; do
        refuses 2 'position 0 is ambiguous' train indexed.csv $way 'monotone_constraints={0:1}'
    done
    gbt train indexed.csv --ignore 'Unnamed: 0' 'monotone_constraints={0:1}' num_round=1
}

names_and_earlier_positions_are_accepted() {
    gbt train ids.csv --ignore customer 'monotone_constraints=(-1,0,1)' num_round=2 -o ignored.json
    for way in --quiet --memory=1G; do
        gbt train ids.csv $way 'monotone_constraints={0:-1,"c":1}' num_round=2 -o named.json
        cmp ignored.json named.json
    done
    gbt train ids.csv 'monotone_constraints=(1,0,0)' num_round=1
    gbt train ids.csv --from named.json num_round=1
    sed '1s/,b,c,/,2,3 m,/' ids.csv > digits.csv
    gbt train digits.csv 'interaction_constraints=[["2",3 m]]' --feature-weight 2=3 num_round=1
}

run_test positions_after_an_id_column_are_refused
run_test positions_after_a_pandas_index_are_refused
run_test names_and_earlier_positions_are_accepted
