/* Converts a matrix as a loaded model requires: the model's missing numbers become NaN, the absent
 * entries of a sparse matrix may become zeroes, and values wider than floats may become ranks. Most
 * models need none of this. */

typedef struct gbti_model_input {
    const gbt_model *model;
    gbti_input_rules rules;
    float absent; /* the value of a sparse matrix's absent entries */

    /* The caller's matrix, and the readers of its converted values. */
    gbt_matrix given;
    gbti_computed_values values;
    gbti_computed_entries entries;
} gbti_model_input;

static bool gbti_has_wide_batches(const gbt_matrix *x) {
    const gbti_batches *batches = (const gbti_batches *)x->values;
    for (size_t i = 0; !batches->floats && i < batches->count * x->columns; i++) {
        if (!batches->columns[i].codes && gbti_is_wide_type(batches->columns[i].column.type)) {
            return true;
        }
    }
    return false;
}

/* Whether a matrix that has rows may hold values that no float does. */
static bool gbti_is_wide(const gbt_matrix *x) {
    if (x->layout == GBT_LAYOUT_ARROW) {
        return gbti_has_wide_batches(x);
    }
    if (x->layout != GBT_LAYOUT_COLUMNS) {
        return gbti_is_wide_type(x->type);
    }
    for (size_t i = 0; i < x->columns; i++) {
        if (gbti_is_wide_type(x->column_list[i].type)) {
            return true;
        }
    }
    return false;
}

/* How many of the model's missing numbers apply. None does if the model has just one and it is the
 * matrix's own `missing`. The matrix is then read as in training, which keeps the values that only
 * round to that number. */
static size_t gbti_missing_count_for(const gbt_model *model, const gbt_matrix *x) {
    if (x->ignore_model_missing) {
        return 0;
    }
    if (model->missing_count != 1) {
        return model->missing_count;
    }
    bool named = gbti_model_compares_doubles(model)
                     ? x->missing == gbti_missing_double(model, 0)
                     : (float)x->missing == gbti_missing_float(model, 0);
    return named ? 0 : 1;
}

/* Where absent entries are zeroes, they are missing exactly when stored zeroes are. */
static float gbti_absent_value(const gbt_model *model, const gbt_matrix *x) {
    return model->conventions.flags & GBTI_ABSENT_IS_ZERO && x->missing != 0 ? 0 : gbti_nan();
}

static gbti_feature_input gbti_input_of_feature(const gbti_model_input *input, size_t index) {
    const gbt_model *model = input->model;
    gbti_feature_input feature = {0, false, 0, 0};
    if (input->rules.ranks) {
        size_t inner = gbti_inner_index(&model->layout->used, (uint32_t)index);
        feature = inner < model->layout->used.count ? model->ranked->features[inner] : feature;
    }
    if (input->rules.missing_count > 0) {
        feature.named_categories =
            (uint32_t)gbti_schema_feature(&model->schema, index).category_count;
    }
    return feature;
}

static bool gbti_changes_values(const gbti_model_input *input) {
    return input->rules.ranks || input->rules.missing_count > 0;
}

/* Reads one entry of the caller's matrix, which is sparse. */
static float gbti_read_input_entry(const void *context, size_t column, size_t entry) {
    const gbti_model_input *input = (const gbti_model_input *)context;
    const gbt_matrix *x = &input->given;
    gbti_feature_input feature = gbti_input_of_feature(input, column);
    const char *address = (const char *)x->values + entry * gbti_type_size(x->type);
    return gbti_load_input(&input->rules, &feature, address, x->type, x->missing);
}

static void gbti_read_input_column(const gbti_model_input *input, size_t column,
                                   const gbti_batch_column *from, size_t first,
                                   gbti_strided_floats to) {
    gbti_feature_input feature = gbti_input_of_feature(input, column);
    for (size_t i = 0; i < to.count; i++) {
        gbt_column source = gbti_column_from(from->column, first + i);
        float *out = &to.out[i * to.stride];
        if (!gbti_batch_is_valid(from, first + i)) {
            *out = gbti_nan();
            continue;
        }
        if (from->codes) {
            source.values = &from->codes[gbti_load_integer(source.values, source.type, 0)];
            source.type = GBT_F32;
        }
        double missing = from->codes ? gbti_nan() : input->given.missing;
        *out = gbti_load_input(&input->rules, &feature, (const char *)source.values, source.type,
                               missing);
    }
}

/* Reads a window of the caller's matrix, which is not sparse. */
static void gbti_read_input_window(const void *context, gbti_window window, float *out) {
    const gbti_model_input *input = (const gbti_model_input *)context;
    for (size_t done = 0; done < window.rows;) {
        gbti_row_span span = gbti_row_span_at(&input->given, window.first_row + done);
        size_t count = gbti_min(gbti_min(span.count, window.rows - done), GBTI_CONVERTED_ROWS);
        for (size_t i = 0; i < window.columns; i++) {
            size_t column = window.first_column + i;
            gbti_batch_column from = gbti_column_of_span(&input->given, &span, column);
            gbti_strided_floats to = {out + done * window.columns + i, count, window.columns};
            gbti_read_input_column(input, column, &from, span.first, to);
        }
        done += count;
    }
}

/* For a matrix that has rows. The input must not move afterwards. */
static void gbti_open_model_input(const gbt_model *model, const gbt_matrix *x,
                                  gbti_model_input *input) {
    memset(input, 0, sizeof *input);
    input->model = model;
    input->given = *x;
    input->absent = gbti_absent_value(model, x);
    input->rules.missing = model->missing;
    input->rules.missing_count = gbti_missing_count_for(model, x);
    input->rules.ranks = model->ranked && gbti_is_wide(x);
    input->rules.thresholds = input->rules.ranks ? model->ranked->thresholds : NULL;
    input->values.read = gbti_read_input_window;
    input->values.context = input;
    input->entries.value = gbti_read_input_entry;
    input->entries.context = input;
}

/* The matrix to read in place of the caller's. A CSR matrix is unchanged, because its reader
 * converts each entry. So is a matrix on a GPU, whose values are converted there. */
static gbt_matrix gbti_input_matrix(const gbti_model_input *input) {
    gbt_matrix x = input->given;
    if (!gbti_changes_values(input) || x.layout == GBT_LAYOUT_CSR || gbti_is_on_gpu(&x)) {
        return x;
    }
    if (!gbti_is_sparse(&x)) {
        return gbti_computed_matrix(&input->values, x.rows, x.columns);
    }
    x.layout = GBTI_LAYOUT_COMPUTED_CSC;
    x.values = &input->entries;
    return x;
}

/* Fills a window with the value of an absent entry. `columns` lists the features of a narrow row,
 * or is null for a full one. */
static void gbti_fill_with_absent(const gbti_model_input *input, const gbti_feature_list *columns,
                                  gbti_window window, float *out) {
    if (!input || gbti_is_missing(input->absent)) {
        gbti_fill_with_nan(out, window.rows * window.columns);
        return;
    }
    memset(out, 0, window.rows * window.columns * sizeof *out);
    bool zero_is_listed = gbti_is_listed_missing(&input->rules, 0, 0, true);
    for (size_t i = 0; zero_is_listed && i < window.rows * window.columns; i++) {
        size_t column = window.first_column + i % window.columns;
        bool narrowed = columns && column < columns->count;
        gbti_feature_input feature =
            gbti_input_of_feature(input, narrowed ? columns->features[column] : column);
        out[i] = gbti_float_input(&input->rules, &feature, 0);
    }
}
