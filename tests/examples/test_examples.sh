# Each example runs and prints the expected output.
. tests/support/check.sh

examples=$(cd "$BUILD/examples" && pwd)

# The flat in question falls in every leaf with the one that sold for 240.
quick_start_prices_a_flat_and_saves_its_model() {
    cd "$SCRATCH"
    test "$("$examples/quick_start")" = "about 240"
    grep -q '"reg:squarederror"' flats.json
}

the_readme_shows_the_quick_start() {
    sed -n '/^```c$/,/^```$/p' README.md | sed '1d; /^```$/,$d' | diff - examples/quick_start.c
}

penguins_are_classified() {
    "$examples/penguins" examples/penguins.csv > "$SCRATCH/out"
    grep -q 'Gentoo  *Gentoo' "$SCRATCH/out"
    test "$(sed -n 's/^held-out accuracy.*(\([0-9]*\) of 86 birds)$/\1/p' "$SCRATCH/out")" -ge 82
}

penguins_names_a_file_that_is_absent() {
    status=0
    "$examples/penguins" "$SCRATCH/absent.csv" 2> "$SCRATCH/out" || status=$?
    test $status -eq 1
    grep -q absent.csv "$SCRATCH/out"
}

# Training starts at frames 300 and 600 and takes 41 more, which leaves 558 frames to predict.
the_game_learns_which_shots_hit() {
    "$examples/game_loop" > "$SCRATCH/out"
    test "$(sed -n 's/^predicted \([0-9]*\) of 558 shots$/\1/p' "$SCRATCH/out")" -ge 520
}

serve_answers_each_request_on_its_own() {
    cd "$SCRATCH"
    "$examples/quick_start"
    "$examples/serve" flats.json 64,4 7 50,nan 50, 50,old > out
    grep -E '^64,4: (239\.9|240)' out
    grep '^7: the model takes 2 columns' out
    grep -E '^50,nan: (159\.9|160)' out
    grep -E '^50,: (159\.9|160)' out
    grep '^50,old: old is not a number' out
}

the_stream_learns_areas_and_leaves_no_file() {
    mkdir "$SCRATCH/cache"
    cd "$SCRATCH/cache"
    "$examples/stream" | grep -E 'is about (19|20)[0-9][0-9]$'
    test -z "$(ls -A)"
}

run_test quick_start_prices_a_flat_and_saves_its_model
run_test the_readme_shows_the_quick_start
run_test penguins_are_classified
run_test penguins_names_a_file_that_is_absent
run_test the_game_learns_which_shots_hit
run_test serve_answers_each_request_on_its_own
run_test the_stream_learns_areas_and_leaves_no_file
