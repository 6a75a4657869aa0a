# in_comma_locale PROGRAM runs a test program with $COMMA_LOCALE naming a locale whose decimal mark
# is a comma.

in_comma_locale() {
    printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' \
        > "$SCRATCH/comma.txt"
    # It warns of each category that is left out, and still writes the locale.
    localedef -c -i "$SCRATCH/comma.txt" "$SCRATCH/comma" > /dev/null 2>&1
    if [ -f "$SCRATCH/comma/LC_NUMERIC" ]; then
        LOCPATH=$SCRATCH COMMA_LOCALE=comma "$1"
    else
        echo "skip $1 in a comma locale: localedef or its character maps are not installed"
    fi
}
