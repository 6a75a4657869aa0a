# Saving gives the same bytes where the decimal mark is a comma.
. tests/support/comma_locale.sh

in_comma_locale "$BUILD/tests/formats/test_saving"
