/* Arrow batches, built here by the interface's rules. The oracle's tests take them from pyarrow. */

static void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void keep_array(struct ArrowArray *array) {
    (void)array;
}

enum {
    ARROW_COLUMNS = 3
};

/* Four rows of a number with a null, a dictionary, and a text label. The number's array starts at
 * its second value, and the dictionary has an entry that no row uses. */
typedef struct arrow_sample {
    double numbers[5];
    int8_t indices[4];
    const void *buffers[ARROW_COLUMNS + 1][3];
    gbti_arrow_schema schema, fields[ARROW_COLUMNS + 1];
    gbti_arrow_array batches[2], arrays[ARROW_COLUMNS + 1];
    const struct ArrowSchema *field_list[ARROW_COLUMNS];
    const struct ArrowArray *array_list[ARROW_COLUMNS];
} arrow_sample;

/* The first batch is the last three rows, and the second the first row. */
static void make_arrow_sample(arrow_sample *s) {
    static const uint8_t numbers_filled = 0x1b;
    static const uint8_t indices_filled = 0x07;
    static const int32_t label_offsets[] = {0, 3, 5, 7, 10};
    static const int64_t entry_offsets[] = {0, 3, 9, 13};
    *s = (arrow_sample){
        .numbers = {9, 1.5, 9, 3, 4},
        .indices = {0, 2, 0, 99},
        .buffers = {{&numbers_filled, s->numbers},
                    {&indices_filled, s->indices},
                    {NULL, label_offsets, "yesnonoyes"},
                    {NULL, entry_offsets, "redunusedblue"}},
        .fields = {{.format = "g", .name = "size"},
                   {.format = "c", .name = "colour", .dictionary = (void *)&s->fields[3]},
                   {.format = "u", .name = "label"},
                   {.format = "U"}},
        .arrays = {{.length = 4, .null_count = 1, .offset = 1},
                   {.length = 4, .null_count = -1, .dictionary = (void *)&s->arrays[3]},
                   {.length = 4},
                   {.length = 3}},
        .schema = {"+s", "", NULL, 0, ARROW_COLUMNS, s->field_list, NULL, keep_schema, NULL},
        .batches = {{3, 0, 1, 0, ARROW_COLUMNS, NULL, s->array_list, NULL, keep_array, NULL},
                    {1, 0, 0, 0, ARROW_COLUMNS, NULL, s->array_list, NULL, keep_array, NULL}},
    };
    for (size_t i = 0; i < ARROW_COLUMNS; i++) {
        s->field_list[i] = (void *)&s->fields[i];
        s->array_list[i] = (void *)&s->arrays[i];
    }
    for (size_t i = 0; i <= ARROW_COLUMNS; i++) {
        s->arrays[i].buffers = s->buffers[i];
        s->arrays[i].buffer_count = s->buffers[i][2] ? 3 : 2;
    }
}

static gbt_table *load_arrow(const arrow_sample *s, gbt_table_options options, gbt_error *error) {
    return gbt_table_from_arrow((const void *)&s->schema, (const void *)s->batches, 2, &options,
                                error);
}

static const char *render_arrow(const arrow_sample *s, gbt_table_options options) {
    gbt_error error;
    gbt_table *table = load_arrow(s, options, &error);
    render_table(table, &error);
    gbt_table_free(table);
    return rendering;
}

static void arrow_has_nulls_offsets_and_dictionaries(void) {
    arrow_sample s;
    make_arrow_sample(&s);
    CHECK_TEXT(render_arrow(&s, (gbt_table_options){0}),
               "size,colour{blue|red} -> {no|yes}: _,0 -> 0; 3,1 -> 0; 4,_ -> 1; 1.5,1 -> 1");
    const char *file = "colour,size,label\nred,1,yes\ntan,1,no\n";
    gbt_table *known = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    CHECK_TEXT(render_arrow(&s, (gbt_table_options){.like = known}),
               "colour{red|tan},size -> {no|yes}: _,_ -> 0; 0,3 -> 0; _,4 -> 1; 0,1.5 -> 1");
    gbt_table_free(known);
}

static void arrow_numbers_and_indices_are_borrowed(void) {
    arrow_sample s;
    make_arrow_sample(&s);
    gbt_error error;
    gbt_table *table = load_arrow(&s, (gbt_table_options){0}, &error);
    CHECK(gbt_table_describe(table).missing_cells == 2);
    s.numbers[3] = 33;
    s.indices[2] = 2;
    CHECK_SAYS(render_table(table, &error), "; 33,0 -> 0;");
    gbt_table_free(table);
}

/* "red" is unseen, and stands in both batches. */
static void batches_share_the_floats_of_one_dictionary(void) {
    arrow_sample s;
    make_arrow_sample(&s);
    const char *file = "colour,size,label\nblue,1,yes\ntan,1,no\n";
    gbt_table *known = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_table *table = load_arrow(&s, (gbt_table_options){.like = known}, NULL);
    const gbti_batches *batches = gbt_table_describe(table).x.values;
    CHECK(batches->columns[0].codes == batches->columns[2].codes);
    CHECK(gbt_table_describe(table).unknown_cells == 1);
    gbt_table_free(table);
    gbt_table_free(known);
}

static void invalid_arrow_batches_are_refused(void) {
    const gbt_table_options plain = {0};
    arrow_sample s;
    make_arrow_sample(&s);
    CHECK_SAYS(render_arrow(&s, ROLES({"size", GBT_ROLE_LABEL})),
               "row 0, column \"size\": the label is missing");
    CHECK_SAYS(render_arrow(&s, ROLES({"label", GBT_ROLE_LABEL}, {"label", GBT_ROLE_NUMERIC})),
               "column \"label\" holds strings where numbers are needed");
    s.indices[2] = 3;
    CHECK_TEXT(render_arrow(&s, plain),
               "row 1, column \"colour\": index 3 is not in its dictionary");
    s.arrays[0].length = 3;
    CHECK_TEXT(render_arrow(&s, plain),
               "the Arrow array of column \"size\" does not fit its schema");
    s.fields[0].format = "+l";
    CHECK_SAYS(render_arrow(&s, plain), "column \"size\" has an Arrow type that is not");
    s.batches[1].release = NULL;
    CHECK_SAYS(render_arrow(&s, plain), "Arrow batch 1 has been released");
    s.schema.format = "g";
    CHECK_SAYS(render_arrow(&s, plain), "not that of a record batch");
}
