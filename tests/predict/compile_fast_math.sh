# A program built with -ffast-math, which also starts under flush-to-zero, gets the same bits.
. tests/support/check.sh

# Missing values, categories, and a column of denormals that decides the label.
awk 'BEGIN {
    print "tiny,wide,kind,two,three"
    for (i = 0; i < 600; i++) {
        level = (i * 7) % 11 + (i % 5 == 0) + i % 3
        printf "%de-42,%s,k%d,%d,c%d\n", (i * 7) % 11, i % 5 ? i % 97 - 40 : "", i % 9, (level > 6), level % 3
    }
}' > "$SCRATCH/table.csv"

train() {
    "$BUILD/gbt" train "$SCRATCH/table.csv" --label "$1" --ignore "$2" -o "$SCRATCH/$1.json" \
        --quiet num_round=24 "$3"
}

# bits NAME COMPILER FLAGS...
bits() {
    name=$SCRATCH/$1
    shift
    "$@" -w -I. tests/predict/programs/print_bits.c -o "$name" -lm
    for model in two three; do
        "$name" "$SCRATCH/$model.json" "$SCRATCH/table.csv" 2> "$name.mode"
    done > "$name.bits"
}

a_plain_build_sets_the_expected_bits() {
    train two three objective=binary:logistic
    train three two objective=multi:softprob
    grep -q 'E-42' "$SCRATCH/two.json"
    bits plain $CC -O0 -DGBT_NO_SIMD
    [ "$(sort -u "$SCRATCH/plain.bits" | wc -l)" -gt 100 ]
}

check_fast_math() {
    bits fast "$1" -O1 -ffast-math
    cmp "$SCRATCH/plain.bits" "$SCRATCH/fast.bits"
    grep flushes "$SCRATCH/fast.mode"
}

fast_math_changes_no_bit_under_gcc() {
    check_fast_math gcc
}

fast_math_changes_no_bit_under_clang() {
    check_fast_math clang
}

run_test a_plain_build_sets_the_expected_bits
run_test_with gcc fast_math_changes_no_bit_under_gcc
run_test_with clang fast_math_changes_no_bit_under_clang
