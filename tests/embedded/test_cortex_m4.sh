# The view-only build on a Cortex-M4, under an emulator.
root=$PWD
. tests/cli/commands.sh

board=$root/examples/bare_metal

# With the compiler's own headers and no others.
cross_compile() {
    arm-none-eabi-gcc -std=c11 -Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -ffreestanding \
        -nostdinc -isystem "$(arm-none-eabi-gcc -print-file-name=include)" \
        -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -I"$root" -I"$board" -I. "$@"
}

runs() {
    cross_compile "$1" "$board/board.c" -T "$board/board.ld" -nostdlib -lgcc -o program.elf
    qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -nic none \
        -semihosting -kernel program.elf 2> console
}

section_size() {
    arm-none-eabi-size -A "$1" | awk -v name="$2" '$1 ~ name { sum += $2 } END { print sum + 0 }'
}

# Code alone with the compiler's routines for doubles, and our own code with its constants.
fits_in_8_kib() {
    cross_compile -DGBT_VIEW_ONLY -DGBT_IMPLEMENTATION -x c -c "$root/gbt.h" -o view.o
    [ "$(section_size view.o '^[.](text|rodata)')" -le 8192 ]
    cross_compile -nostdlib -r view.o -lgcc -o linked.o
    [ -z "$(arm-none-eabi-nm -u linked.o | grep -vw -e memset -e memcpy)" ]
    [ "$(section_size linked.o '^[.]text')" -le 8192 ]
    [ "$(section_size linked.o '^[.](data|bss)')" -eq 0 ]
}

the_example_names_its_penguin() {
    gbt train "$penguins" --label species num_round=10 -o penguins.json
    gbt embed penguins.json -o penguins_model.h
    runs "$board/main.c"
    grep -qx Gentoo console
}

as_floats() {
    sed -e 1d -e 's/$/,/' | sed -E 's/([^,]+),/(float)\1,/g; s/[(]float[)]nan/__builtin_nanf("")/g'
}

# Numbers with missing values, a category and a label that suits every objective below.
write_table() {
    awk 'BEGIN {
        print "x,y,kind,label"
        for (i = 0; i < 90; i++) {
            print (i % 7 ? i * 37 % 101 / 8 : "nan") "," i * 13 % 29 - 14 "," i % 10 "," i * i % 7 % 2
        }
    }' > table.csv
    cut -d, -f1-3 table.csv | as_floats > rows.inc
}

# predicts_as_the_host MODEL: on the rows of table.csv, which are also in rows.inc.
predicts_as_the_host() {
    gbt embed "$1" -o model.h
    gbt predict "$1" table.csv
    as_floats < out > answers.inc
    runs "$root/tests/embedded/same_bits.c"
    grep -qx 'the same bits' console
}

predicts_the_bits_of_the_host() {
    write_table
    for settings in 'objective=multi:softprob num_class=3 --categorical kind' \
        'objective=binary:logistic booster=dart rate_drop=0.5' 'objective=count:poisson booster=gblinear' \
        'objective=reg:expectileerror expectile_alpha=0.2,0.8 multi_strategy=multi_output_tree'; do
        gbt train table.csv $settings num_round=4 -o model.json
        predicts_as_the_host model.json
    done
}

# One model has a missing number and a best round, and the other is LightGBM's.
follows_version_2_of_the_format() {
    printf '%s\n' f0,f1 -999,1 2,-999 8,3 0,0 > table.csv
    as_floats < table.csv > rows.inc
    predicts_as_the_host "$root/tests/frozen/flat-2/estimator.gbt"
    printf '%s\n' time,price,size,kind 1700000512,10.25,nan,0 1700001280,10.5,-1,3 0,0,0,1 > table.csv
    as_floats < table.csv > rows.inc
    predicts_as_the_host "$root/tests/frozen/flat-2/lightgbm.gbt"
}

if command -v arm-none-eabi-gcc > /dev/null; then
    run_test fits_in_8_kib
    run_test_with qemu-system-arm the_example_names_its_penguin
    run_test_with qemu-system-arm predicts_the_bits_of_the_host
    run_test_with qemu-system-arm follows_version_2_of_the_format
else
    echo "skip the Cortex-M4 build: arm-none-eabi-gcc is not installed"
fi
