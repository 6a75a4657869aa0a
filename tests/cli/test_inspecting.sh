# gbt inspect, gbt dump and gbt report.
. tests/cli/commands.sh

has() {
    grep -qF -- "$1" out
}

stump() {
    gbt train steps.csv -o stump.json $exact
}

# Four rows 5 from their mean give a gain of 4 * 5 * 5.
inspect_summarises_a_model() {
    stump
    gbt inspect stump.json
    prints 'objective   reg:squarederror' 'features    2 (1 numeric, 1 categorical)' \
        'trees       1 in 1 round' 'leaves      2, or 2.0 a tree, at depths up to 1' \
        'parameters  eta=1 lambda=0 min_child_weight=0' '' \
        '   weight     gain    cover  total_gain total_cover  feature' \
        '        1      100        4         100           4  x' '' '1 feature unused'
}

inspect_ranks_by_the_kind_asked_for() {
    gbt train "$penguins" --label species -o birds.json num_round=20
    for choice in weight:1 gain:2 total_gain:4; do
        gbt inspect birds.json --importance "${choice%:*}"
        awk -v at="${choice#*:}" '/^ +[0-9]/ { print $at }' out > column
        [ "$(wc -l < column)" -gt 3 ]
        sort -rnc column
    done
    gbt inspect birds.json --top 2
    [ "$(grep -c '^  *[0-9]' out)" -eq 2 ]
    has 'classes     3: Adelie, Chinstrap, Gentoo'
    refuses 2 'one of weight, gain' inspect birds.json --importance luck
}

dump_writes_one_tree_or_all() {
    stump
    gbt dump stump.json --statistics
    prints 'booster[0]:' '0:[x<3] yes=1,no=2,missing=2,gain=100,cover=4' \
        '	1:leaf=-5,cover=2' '	2:leaf=5,cover=2'
    gbt train steps.csv -o two.json num_round=2
    gbt dump two.json --format json
    [ "$(grep -xE '[][,]' out | tr -d '\n')" = '[,]' ]
    gbt dump two.json --format dot --tree 1
    [ "$(grep -c digraph out)" -eq 1 ]
    refuses 1 'no tree 2' dump two.json --tree 2 -o absent.txt
    [ -z "$(ls | grep absent)" ]
}

report_without_data_shows_the_model() {
    stump
    gbt report stump.json
    has '<td>x<td><svg height=14><rect class=bar width=100.0%'
    has '&#60; 3</text>'
    has "gain of each round&#39;s splits"
    fails has residuals
    fails grep -iE '<script|src=|href=|url\(|@import' out
    refuses 2 '--tree is 1' report stump.json --tree 1
    refuses 2 'is an input' report stump.json -o stump.json
}

# Both rows are off by 3, one above and one below.
report_shows_residuals() {
    stump
    printf 'x,colour,label\n1,red,13\n4,red,17\n' > other.csv
    gbt report stump.json other.csv
    has 'other.csv: 2 rows, rmse 3'
    has "class='dots s0' d='M52.0 10.0h0M364.0 220.0h0'"
}

# The category bitset has empty 32-bit words, and bits set at both ends of a word.
report_names_the_first_categories_of_a_split() {
    awk 'BEGIN { print "c,label"
        for (i = 0; i < 300; i++) printf "c%03d,%d\n", i, i != 31 && i != 32 && (i < 200 || i > 222) }' > many.csv
    gbt train many.csv -o many.json $exact max_cat_threshold=300
    gbt report many.json
    has 'c in c031, c032, c200, c201,'
    has 'c216, c217 and 5 more;'
}

# Of the four pairs of a yes and a no, one is ordered correctly, two tie and one is inverted. The
# weights make those 3 * 1, 3 * 1 + 1 * 1 and 1 * 1 of 8.
report_shows_the_area_under_the_roc_curve() {
    printf 'x,label\n1,no\n2,yes\n' > two.csv
    gbt train two.csv -o two.json $exact
    printf 'x,w,label\n1,1,no\n2,1,no\n1,1,yes\n2,3,yes\n' > mixed.csv
    gbt report two.json mixed.csv
    has 'yes: AUC 0.5000'
    gbt report two.json mixed.csv --weight w
    has 'yes: AUC 0.6250'
    head -n 3 mixed.csv > one_kind.csv
    gbt report two.json one_kind.csv
    has 'no curve without positive and negative rows'
}

# The stump takes 5 from the rows with a low x, and adds 5 to the others.
report_shows_shap_values() {
    stump
    printf '10 0:1\n20 0:4\n20\n' > sparse.libsvm
    gbt report stump.json steps.csv
    has '<th class=strip><span>-5</span>5<th>'
    has '<circle class=v0 cx=0.0% cy=15 r=2 /><circle class=v1 cx=0.0% cy=16 r=2 />'
    has '<circle class=v4 cx=100.0% cy=16 r=2 /></svg><td>5'
    gbt train sparse.libsvm -o sparse.json $exact
    gbt report sparse.json sparse.libsvm
    has '<circle class=v0 cx=0.0% cy=15 r=2 /><circle class=v4 cx=100.0% cy=15 r=2 /><circle class=un'
}

report_has_a_curve_for_each_class() {
    gbt train "$penguins" --label species -o birds.json objective=multi:softmax
    gbt report birds.json "$penguins" --label species --class Gentoo
    has 'adds to the margin of Gentoo, in'
    gbt report birds.json "$penguins" --label species --tree 2
    has 'Adelie: AUC 1.0000'
    has 'Gentoo: AUC 1.0000'
    has 'It adds to the margin of Gentoo'
}

report_draws_the_scores_that_training_kept() {
    gbt train steps.csv --valid steps.csv -o kept.json num_round=3
    gbt report kept.json
    has 'rmse during training'
    grep -A 30 'rmse during' out | grep -qE "class='line s0' d='M52.0 [^L]*L208.0 [^L]*L364.0 "
}

a_linear_model_has_coefficients_and_no_tree() {
    gbt train steps.csv --ignore colour -o line.json booster=gblinear num_round=500
    gbt inspect line.json
    has '        4  x'
    gbt report line.json steps.csv
    has residuals
    fails has 'Tree 0'
    refuses 2 'one importance' inspect line.json --importance gain
}

names_are_escaped() {
    name=$(printf '</svg><b>&\033[2J')
    printf '%s,label\n' "$name" > odd.csv
    printf '<i>,<u>\n<q>,<s>\n' >> odd.csv
    gbt train odd.csv -o '<em>.json' $exact
    gbt report '<em>.json' odd.csv
    has '&#60;/svg&#62;&#60;b&#62;&#38;?[2J'
    fails grep -E '<(b|i|u|q|s|em)>' out
    for command in report inspect dump 'dump --format json' 'dump --format dot'; do
        gbt $command '<em>.json'
        has '[2J'
        fails has "$(printf '\033')"
    done
}

run_test inspect_summarises_a_model
run_test inspect_ranks_by_the_kind_asked_for
run_test dump_writes_one_tree_or_all
run_test report_without_data_shows_the_model
run_test report_shows_residuals
run_test report_names_the_first_categories_of_a_split
run_test report_shows_the_area_under_the_roc_curve
run_test report_shows_shap_values
run_test report_has_a_curve_for_each_class
run_test report_draws_the_scores_that_training_kept
run_test a_linear_model_has_coefficients_and_no_tree
run_test names_are_escaped
