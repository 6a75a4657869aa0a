# The report explains wide sparse rows a few at a time, and keeps only the columns that are used.
. tests/cli/commands.sh

# shap_section COLUMNS: the SHAP summary for a table whose last column is that far out.
shap_section() {
    awk -v last="$(($1 - 1))" 'BEGIN {
        for (i = 0; i < 90; i++) print i % 5 + i % 2 / 4, "0:" i % 2, (i % 7 ? last ":" i % 5 : "")
    }' > rows.svm
    gbt train rows.svm -o model.json num_round=2
    gbt report model.json rows.svm
    sed -n '/<h2>SHAP/,/<.table>/p' out | sed "s/<td>f$(($1 - 1))</<td>last</"
}

empty_columns_change_nothing() {
    shap_section 3 > narrow
    shap_section 9000 > wide
    [ "$(grep -o '<circle' narrow | wc -l)" -eq 180 ]
    cmp narrow wide
}

run_test empty_columns_change_nothing
