# Reading gives the same numbers where the decimal mark is a comma.
. tests/support/comma_locale.sh

in_comma_locale "$BUILD/tests/tables/test_tables"
