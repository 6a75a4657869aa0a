# Runs test_saving's check of the written bytes in a locale whose decimal mark is a comma.

printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' \
    > "$SCRATCH/comma.txt"
# It warns of each category that is left out, and still writes the locale.
localedef -c -i "$SCRATCH/comma.txt" "$SCRATCH/comma" > /dev/null 2>&1

if [ -f "$SCRATCH/comma/LC_NUMERIC" ]; then
    LOCPATH=$SCRATCH COMMA_LOCALE=comma "$BUILD/tests/formats/test_saving"
else
    echo "skip ignores_a_decimal_comma: localedef or its character maps are not installed"
fi
