# The manual says what the code does.
. tests/support/check.sh

the_parameters_page_is_current() {
    "$BUILD/tests/docs/parameters_page" > "$SCRATCH/parameters.md"
    diff "$SCRATCH/parameters.md" docs/parameters.md # `make docs` updates this
}

the_guides_code_runs() {
    "$BUILD/tests/docs/guide_main" > "$SCRATCH/out"
    [ "$(grep -c ': learned *$' "$SCRATCH/out")" -eq 13 ]
    grep '^5: valid-rmse 0\.' "$SCRATCH/out"
}

every_other_piece_of_c_is_in_a_test() {
    for piece in "$BUILD"/tests/docs/fragments/*.inc; do
        grep -F "${piece##*/}" tests/docs/*.c tests/docs/*.sh
    done
}

the_embedded_model_predicts() {
    printf 'x,label\n1,10\n3,20\n' > "$SCRATCH/steps.csv"
    "$BUILD/gbt" train "$SCRATCH/steps.csv" num_round=1 eta=1 lambda=0 -o "$SCRATCH/model.json"
    "$BUILD/gbt" embed "$SCRATCH/model.json" -o "$SCRATCH/model.h"
    piece=$BUILD/tests/docs/fragments/embedding_1.inc
    {
        grep '^#' "$piece"
        echo 'int main(void) { gbt_error error; float row[] = {3}, out[1];'
        echo 'size_t columns = 1, out_count = 1;'
        grep -v '^#' "$piece"
        echo 'return error.status != GBT_OK || out[0] != 20; }'
    } > "$SCRATCH/embedded.c"
    $CC -I. "$SCRATCH/embedded.c" -o "$SCRATCH/embedded"
    "$SCRATCH/embedded"
}

every_link_leads_to_a_file() {
    for page in README.md docs/*.md; do
        for link in $(grep -o '](\([^)#:]*\)[)#]' "$page" | sed 's/^](//; s/.$//'); do
            [ -e "$(dirname "$page")/$link" ]
        done
    done
}

# A heading's anchor is its words in lower case, with hyphens between.
every_anchor_names_a_heading() {
    for page in README.md docs/*.md; do
        for link in $(grep -o ']([^):]*#[^)]*)' "$page" | sed 's/^](//; s/)$//'); do
            file=${link%#*}
            sed -n 's/^##* //p' "$(dirname "$page")/${file:-${page##*/}}" |
                tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' | grep -x -- "${link#*#}"
        done
    done
}

run_test the_parameters_page_is_current
run_test the_guides_code_runs
run_test every_other_piece_of_c_is_in_a_test
run_test the_embedded_model_predicts
run_test every_link_leads_to_a_file
run_test every_anchor_names_a_heading
