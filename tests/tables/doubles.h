/* The formats other than CSV keep every digit for a model that compares doubles. */

static gbt_model *model_of_doubles(const char *file) {
    gbt_model *model = train_on_text(file);
    model->conventions.flags |= GBTI_COMPARES_DOUBLES;
    return model;
}

static void npy_keeps_its_doubles(void) {
    gbt_model *model = model_of_doubles("a,b,label\n1,2,3\n");
    gbt_table_options options = ROLES({"1", GBT_ROLE_LABEL});
    options.model = model;
    const uint16_t probe = 1;
    const char *type = *(const char *)&probe ? "<i8" : ">i8";
    const int64_t values[][6] = {{20240101, 0, 20240103, 1700000060, 1, 5},
                                 {20240101, 1700000060, 0, 1, 20240103, 5}};
    for (size_t order = 0; order < 2; order++) {
        size_t size = make_npy(type, order ? "True" : "False", "(2, 3)",
                               (const char *)values[order], sizeof values[order]);
        gbt_table *table = gbt_table_load_memory(npy_file, size, &options, NULL);
        gbt_matrix x = gbt_table_describe(table).x;
        const double *got = x.values;
        CHECK(x.type == GBT_F64 && got[0] == 20240101 && got[1] == 20240103 &&
              got[2] == 1700000060 && got[3] == 5);
        gbt_table_free(table);
    }
    gbt_model_free(model);
}

/* To LightGBM's models an absent entry is 0, so a NaN has to be stored. */
static void libsvm_keeps_its_doubles_and_its_nans(void) {
    gbt_model *model = model_of_doubles("a,b,label\n1,2,3\n");
    const char *file = "1 1:0.1 0:1700000060\n0 0:nan\n";
    gbt_table *table =
        gbt_table_load_memory(file, strlen(file), &(gbt_table_options){.model = model}, NULL);
    gbt_table_contents contents = gbt_table_describe(table);
    const double *got = contents.x.values;
    CHECK(contents.x.type == GBT_F64 && ((const uint64_t *)contents.x.starts)[2] == 3 &&
          got[0] == 1700000060 && got[1] == 0.1 && isnan(got[2]));
    CHECK(contents.missing_cells == 2);
    gbt_table_free(table);
    gbt_model_free(model);
}

/* The first row of the first batch, which is row 1 of the sample. */
static double first_arrow_double(const arrow_sample *s, const char *file, const char *missing) {
    gbt_model *model = model_of_doubles(file);
    gbt_table_options options = {
        .model = model, .features_only = 1, .missing = &missing, .missing_count = missing != NULL};
    gbt_table *table = load_arrow(s, options, NULL);
    const gbti_batches *batches = gbt_table_describe(table).x.values;
    gbt_column column = CHECK(batches) ? batches->columns[0].column : (gbt_column){0};
    double value = column.values ? gbti_typed_value(column.values, column.type) : 0;
    gbt_table_free(table);
    gbt_model_free(model);
    return value;
}

static void arrow_keeps_its_doubles(void) {
    const char *file = "size,label\n1,2\n";
    const int64_t numbers[] = {0, 1700000060250, 1700000061, 0};
    const void *buffers[] = {NULL, numbers};
    CHECK(first_arrow_double(sample_with("l", buffers, 2), file, NULL) == 1700000060250);
    CHECK(first_arrow_double(sample_with("l", buffers, 2), file, "7") == 1700000060250);
    CHECK(isnan(first_arrow_double(sample_with("l", buffers, 2), file, "1700000060250")));
    CHECK(first_arrow_double(sample_with("tsm:", buffers, 2), file, NULL) == 1700000060.25);
    CHECK(first_arrow_double(sample_with("d:18,4,64", buffers, 2), file, NULL) == 170000006.025);

    arrow_sample s;
    make_arrow_sample(&s);
    s.fields[3].format = "l";
    s.arrays[3] = (gbti_arrow_array){.length = 3, .buffer_count = 2, .buffers = buffers};
    CHECK(first_arrow_double(&s, "colour,label\n1,2\n", NULL) == 1700000061);
}
