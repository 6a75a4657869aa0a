/* Choices about a file's form that gbt_table_options can settle when the file does not. */

/* How to read a date such as 1/2/2024. */
typedef enum gbt_date_order {
    GBT_DATES_AUTO,
    GBT_DATES_DAY_FIRST,
    GBT_DATES_MONTH_FIRST
} gbt_date_order;

/* Whether the lines of a LIBSVM file start with a label: 0:2.5 is an entry, or a label and weight.
 */
typedef enum gbt_libsvm_labels {
    GBT_LIBSVM_LABELS_AUTO,
    GBT_LIBSVM_LABELS_PRESENT,
    GBT_LIBSVM_LABELS_ABSENT
} gbt_libsvm_labels;
