# Each example runs, and says what it should.
. tests/support/check.sh

examples=$(cd "$BUILD/examples" && pwd)

# The flat in question falls in every leaf with the one that sold for 240.
quick_start_prices_a_flat_and_saves_its_model() {
    cd "$SCRATCH"
    test "$("$examples/quick_start")" = "about 240"
    grep -q '"reg:squarederror"' flats.json
}

penguins_are_told_apart() {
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

run_test quick_start_prices_a_flat_and_saves_its_model
run_test penguins_are_told_apart
run_test penguins_names_a_file_that_is_absent
