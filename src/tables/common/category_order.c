/* The order of a feature's categories. Numbers go by value, as in pandas, since XGBoost before 3.1
 * takes the codes of a data frame as they are. */

/* Digits, with any minus and decimal point. */
static bool gbti_is_plain_decimal(const char *text) {
    gbti_bytes rest = gbti_bytes_of(text);
    gbti_take_char(&rest, '-');
    bool has_digits = gbti_take_digits(&rest).length > 0;
    if (gbti_take_char(&rest, '.')) {
        gbti_take_digits(&rest);
    }
    return has_digits && rest.length == 0;
}

static int gbti_compare_magnitudes(const char *a, const char *b) {
    a += strspn(a, "-0");
    b += strspn(b, "-0");
    size_t a_digits = strcspn(a, ".");
    size_t b_digits = strcspn(b, ".");
    return a_digits == b_digits ? strcmp(a, b) : a_digits < b_digits ? -1 : 1;
}

static int gbti_compare_decimals(const void *first, const void *second) {
    const char *a = *(const char *const *)first;
    const char *b = *(const char *const *)second;
    if ((a[0] == '-') != (b[0] == '-')) {
        return a[0] == '-' ? -1 : 1;
    }
    int order = a[0] == '-' ? gbti_compare_magnitudes(b, a) : gbti_compare_magnitudes(a, b);
    return order != 0 ? order : strcmp(a, b);
}

static bool gbti_are_plain_decimals(const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!gbti_is_plain_decimal(names[i])) {
            return false;
        }
    }
    return count > 0;
}

GBT_API void gbt_sort_categories(const char **names, size_t count) {
    if (names && count > 0) {
        bool numbers = gbti_are_plain_decimals(names, count);
        qsort(names, count, sizeof *names,
              numbers ? gbti_compare_decimals : gbti_compare_name_pointers);
    }
}

/* For a column's `names` in byte order, with the `codes` of its strings to match. */
static inline void gbti_order_numeric_categories(const gbti_table_column *column,
                                                 const char **names, size_t count, float *codes) {
    if (column->part != GBTI_PART_FEATURES || column->typed_as_strings ||
        !gbti_are_plain_decimals(names, count)) {
        return;
    }
    gbt_sort_categories(names, count);
    for (size_t code = 0; code < count; code++) {
        codes[gbti_dictionary_find(&column->strings, gbti_bytes_of(names[code]))] = (float)code;
    }
}
