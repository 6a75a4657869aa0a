/* Checking that feature values can be trained on, and naming the first that cannot. */

/* For each feature, 0 if it is numeric, and else the number that its codes must stay below. */
static gbt_status gbti_find_category_limits(gbti_heap *heap, const gbti_schema *schema,
                                            const uint32_t **found, gbt_error *error) {
    uint32_t *limits = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, limits, schema->feature_count, error));
    for (size_t i = 0; i < schema->feature_count; i++) {
        gbt_feature feature = gbti_schema_feature(schema, i);
        if (feature.category_count > GBTI_MAX_BINS) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s has %zu categories; training takes %u",
                             gbti_label_feature(schema, i).text, feature.category_count,
                             GBTI_MAX_BINS);
        }
        if (feature.kind == GBT_CATEGORICAL) {
            limits[i] = feature.category_count ? (uint32_t)feature.category_count : GBTI_MAX_BINS;
        }
    }
    *found = limits;
    return GBT_OK;
}

static gbt_status gbti_refuse_feature_value(const gbti_schema *schema, uint32_t limit, size_t row,
                                            size_t column, float value, gbt_error *error) {
    gbti_feature_label label = gbti_label_feature(schema, column);
    if (!gbti_is_finite(value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "row %zu, %s is %g; a feature must be a finite float, or NaN for missing",
                         row, label.text, value);
    }
    return gbti_fail(error, GBT_ERROR_DATA,
                     "row %zu, %s is %g; its categories are whole numbers from 0 to %u", row,
                     label.text, value, limit - 1);
}

/* Fails at the first bad value. Without `limits`, any finite one is good. Messages count rows
 * from `first_row`. */
static gbt_status gbti_check_feature_values(gbti_heap *heap, const gbti_schema *schema,
                                            const gbt_matrix *x, const uint32_t *limits,
                                            size_t first_row, gbt_error *error) {
    gbti_row_reader reader;
    GBTI_TRY(gbti_open_rows(heap, x, &reader, error));
    gbti_row_entries entries = reader.entries;
    for (size_t row = 0; row < x->rows; row++) {
        size_t count = gbti_read_row(&reader, row);
        for (size_t i = 0; i < count; i++) {
            uint32_t limit = limits ? limits[entries.columns[i]] : 0;
            if (!gbti_is_trainable(entries.values[i], limit > 0, limit)) {
                return gbti_refuse_feature_value(schema, limit, first_row + row, entries.columns[i],
                                                 entries.values[i], error);
            }
        }
    }
    gbti_close_rows(heap, &reader);
    return GBT_OK;
}
