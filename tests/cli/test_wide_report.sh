# The report explains wide sparse rows a few at a time, and keeps only the columns that are used.
. tests/cli/commands.sh

# shap_section COLUMNS: writes the SHAP summary for a table whose last column is that far out.
shap_section() {
    awk -v last="$(($1 - 1))" 'BEGIN {
        for (i = 0; i < 90; i++) print i % 5 + i % 2 / 4, "0:" i % 2, (i % 7 ? last ":" i % 5 : "")
    }' > rows.svm
    gbt train rows.svm -o model.json num_round=2
    gbt report model.json rows.svm
    sed -n '/<h2>SHAP/,/<.table>/p' out | sed "s/<td>f$(($1 - 1))</<td>last</" > "section$1"
}

empty_columns_change_nothing() {
    shap_section 3
    shap_section 9000
    [ "$(grep -o '<circle' section3 | wc -l)" -eq 180 ]
    cmp section3 section9000
}

run_test empty_columns_change_nothing
