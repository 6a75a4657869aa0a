# The manual says what the code does.
. tests/support/check.sh

the_parameters_page_is_current() {
    "$BUILD/tests/docs/parameters_page" > "$SCRATCH/parameters.md"
    diff "$SCRATCH/parameters.md" docs/parameters.md # `make docs` mends this
}

the_guides_code_runs() {
    "$BUILD/tests/docs/guide_main" > "$SCRATCH/out"
    [ "$(grep -c ': learned *$' "$SCRATCH/out")" -eq 4 ]
    grep '^5: valid-rmse 0\.' "$SCRATCH/out"
}

every_link_leads_to_a_file() {
    for page in README.md docs/*.md; do
        for link in $(grep -o '](\([^)#:]*\)[)#]' "$page" | sed 's/^](//; s/.$//'); do
            [ -e "$(dirname "$page")/$link" ]
        done
    done
}

run_test the_parameters_page_is_current
run_test the_guides_code_runs
run_test every_link_leads_to_a_file
