# gbt convert and gbt embed.
header=$PWD/gbt.h
. tests/cli/commands.sh

gbt train "$penguins" --label species num_round=4 -o model.json > setup.log
gbt predict model.json "$penguins" > setup.log
mv out wanted

passes_through_every_format_unchanged() {
    gbt convert model.json model.ubj
    gbt convert model.ubj model.gbt
    gbt convert model.gbt back.json
    cmp model.json back.json
    gbt predict model.gbt "$penguins"
    cmp out wanted
}

strips_what_predicting_does_not_need() {
    gbt convert model.json full.gbt
    gbt convert model.json lean.gbt --no-statistics
    [ "$(wc -c < lean.gbt)" -lt "$(wc -c < full.gbt)" ]
    grep -q gbt.history full.gbt
    fails grep -q gbt.history lean.gbt
    gbt predict lean.gbt "$penguins"
    cmp out wanted
}

keeps_the_rounds_that_early_stopping_chose() {
    gbt predict model.json "$penguins" --rounds 2
    mv out two_rounds
    gbt convert model.json stopped.json --set best_iteration=1 --set 'note=a=b'
    grep -qF '"note":"a=b"' stopped.json
    gbt predict stopped.json "$penguins"
    says 'early stopping chose the first 2'
    cmp out wanted
    gbt convert stopped.json best.json --rounds best --unset note
    fails grep -qE 'note|best_iteration' best.json
    gbt predict best.json "$penguins"
    cmp out two_rounds
    gbt convert model.json last.json --skip-rounds 3
    grep -qF '"iteration_indptr":[0,3]' last.json
}

refuses_usage_errors() {
    refuses 2 'end it in .json, .ubj or .gbt' convert model.json model.bin
    refuses 2 'would be overwritten' convert model.json model.json
    refuses 2 'NAME=VALUE' convert model.json other.json --set note
    refuses 1 "the model's 4 rounds" convert model.json other.json --rounds 5
    refuses 2 'a count above 0' convert model.json other.json --rounds 0
    refuses 2 'leaves none of 4 rounds' convert model.json other.json --skip-rounds 4
    refuses 2 'leaves none of 4 rounds' embed model.json --skip-rounds 5
    refuses 2 'leaves none of 2 rounds' convert model.json other.json --rounds 2 --skip-rounds 2
    refuses 1 'not a model' convert steps.csv other.json
    refuses 2 'a C identifier' embed model.json --name 9lives
    [ ! -e other.json ]
}

embeds_the_bytes_of_the_stripped_model() {
    gbt convert model.json lean.gbt --no-statistics
    gbt embed model.json --name penguins -o penguins.h
    cp "$header" .
    cat > show.c <<'END'
#define GBT_VIEW_ONLY
#define GBT_IMPLEMENTATION
#include "gbt.h"
#include "penguins.h"
#include <stdio.h>
int main(void) {
    gbt_model_storage storage;
    fwrite(penguins, 1, sizeof penguins - 1, stdout);
    return gbt_model_class_count(gbt_model_view(penguins, sizeof penguins, &storage, NULL)) != 3;
}
END
    $CC -std=c11 -Wall -Wextra -Wpedantic -Werror show.c -o show
    ./show > shown
    cmp shown lean.gbt
}

run_test passes_through_every_format_unchanged
run_test strips_what_predicting_does_not_need
run_test keeps_the_rounds_that_early_stopping_chose
run_test refuses_usage_errors
run_test embeds_the_bytes_of_the_stripped_model
