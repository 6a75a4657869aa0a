# What a model stores about its columns is the same for one file, several files and a stream.
tests=$PWD/tests/cli
. "$tests/commands.sh"

# in_each_way FILE OPTION...: leaves the model in whole.json.
in_each_way() {
    file=$1
    shift
    for part in 0 1 2; do
        awk -v part=$part 'NR == 1 || int((NR - 2) / 40) == part' "$file" > part$part.csv
    done
    gbt train part0.csv part1.csv part2.csv "$@" -o parts.json
    gbt train "$file" --memory 1G "$@" -o streamed.json
    gbt train "$file" "$@" -o whole.json
    cmp whole.json parts.json
    cmp whole.json streamed.json
}

# Only the last part shows a unit or a date, and no part alone shows that cabins are rare.
units_dates_and_rare_categories_are_stored() {
    awk 'BEGIN { print "length,day,cabin,label"
        for (i = 0; i < 120; i++)
            print (i < 80 ? "," : i " mm," i % 20 + 1 "/1/2024") ",c" (i % 2 ? i : 0) "," i % 2 }' > ship.csv
    in_each_way ship.csv num_round=2
    printf 'length,day,cabin\n90 mm,1/2/2024,x\n91 mm,1/2/2024,y\n92,1/2/2024,z\n' > later.csv
    gbt predict whole.json later.csv
    sed 's/mm/cm/' later.csv > cm.csv
    fails gbt predict whole.json cm.csv
    says 'convert it to mm'
    sed 's/mm/cm/' part2.csv > cm.csv
    fails gbt train part2.csv cm.csv -o mixed.json
    says 'in mm in one file and in cm in another'
}

further_training_learns_new_categories() {
    for known in 'm n' '5 7'; do
        printf 'kind,label\n' > first.csv
        for i in 1 2 3 4; do printf '%s,0\n%s,10\n' $known >> first.csv; done
        gbt train first.csv --categorical kind num_round=2 -o first.json
        awk -v known="$known" 'BEGIN { split(known, k); print "kind,label"
            for (i = 0; i < 120; i++) print i % 4 ? k[i % 2 + 1] ",5" : i < 40 ? "z,100" : "a,-100" }' > more.csv
        in_each_way more.csv --from first.json --valid ./more.csv num_round=20
        printf 'kind\nz\na\n' > new.csv
        gbt predict whole.json new.csv
        awk '/^-?[0-9]/ { v[n++] = $1 } END { exit !(v[0] > 90 && v[1] < -90) }' out
    done
}

amounts_are_not_left_out_as_ids_in_several_files() {
    awk 'BEGIN { print "way,x,label"; for (i = 0; i < 60; i++) print i ".5 furlongs,1," i }' > ways.csv
    fails gbt train ways.csv --memory 1G -o ways.json
    says 'column "way" has amounts such as'
}

run_test units_dates_and_rare_categories_are_stored
run_test further_training_learns_new_categories
run_test amounts_are_not_left_out_as_ids_in_several_files
