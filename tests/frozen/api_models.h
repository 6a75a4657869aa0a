/* Models: looking at them, their files, predictions and explanations. */

static void a_model_names_its_parts(void) {
    gbt_model *model = sample_model();
    CHECK(is(gbt_model_objective(model), "reg:squarederror") && !gbt_model_is_linear(model));
    CHECK(gbt_model_feature_count(model) == 2 && gbt_model_output_count(model) == 1);
    CHECK(gbt_model_tree_count(model) == 1 && gbt_model_best_rounds(model) == 1);
    gbt_feature_kind kind = gbt_model_feature(model, 1).kind;
    CHECK(kind == GBT_CATEGORICAL && gbt_model_find_feature(model, "colour") == 1);
    CHECK(gbt_model_category_code(model, 1, "red") == 1);
    gbt_model_free(model);

    static const float dear[ROWS] = {0, 0, 0, 0, 1, 1, 1, 1};
    gbt_data_options options = {.classes = (const char *[]){"cheap", "dear"}, .class_count = 2};
    gbt_params params = stump_params();
    params.objective = "binary:logistic";
    gbt_matrix x = gbt_dense(cells, ROWS, COLUMNS);
    model = train_on(gbt_data_create(x, dear, &options, &error), params);
    CHECK(gbt_model_class_count(model) == 2 && is(gbt_model_class_name(model, 1), "dear"));
    gbt_model_free(model);
}

static void a_model_shows_its_nodes(void) {
    gbt_model *model = sample_model();
    gbt_tree tree = gbt_model_tree(model, 0);
    CHECK(tree.node_count == 3 && tree.depth == 1 && tree.output == 0);
    CHECK(tree.leaf_size == 1 && tree.weight == 1);
    gbt_node root = gbt_model_node(model, 0, 0);
    CHECK(root.left == 1 && root.right == 2 && root.feature == 0 && root.threshold == 5);
    CHECK(!root.missing_left && !root.zero_is_missing && !root.categories && !root.category_words);
    CHECK(root.gain == 128 && root.cover == 8 && gbt_model_node(model, 0, 1).values[0] == -4);
    gbt_model_free(model);
}

static void a_model_has_importances_and_dumps(void) {
    const gbt_importance kinds[] = {GBT_IMPORTANCE_WEIGHT, GBT_IMPORTANCE_GAIN,
                                    GBT_IMPORTANCE_COVER, GBT_IMPORTANCE_TOTAL_GAIN,
                                    GBT_IMPORTANCE_TOTAL_COVER};
    const double of_size[] = {1, 128, 8, 128, 8};
    gbt_model *model = sample_model();
    for (size_t i = 0; i < 5; i++) {
        double got[COLUMNS];
        CHECK(gbt_model_importance(model, kinds[i], got, COLUMNS, &error) == GBT_OK);
        CHECK(got[0] == of_size[i] && got[1] == 0);
    }

    const gbt_dump_format formats[] = {GBT_DUMP_TEXT, GBT_DUMP_JSON, GBT_DUMP_DOT};
    const char *const marks[] = {"gain=128", "\"gain\": 128", "digraph"};
    for (size_t i = 0; i < 3; i++) {
        char text[1024];
        size_t size;
        gbt_dump_options options = {.format = formats[i], .with_statistics = 1};
        CHECK(gbt_model_dump(model, 0, &options, text, sizeof text, &size, &error) == GBT_OK);
        CHECK(size == strlen(text) + 1 && strstr(text, marks[i]));
    }
    gbt_model_free(model);
}

static void a_model_is_saved_loaded_and_viewed(void) {
    const gbt_model_format formats[] = {GBT_MODEL_JSON, GBT_MODEL_UBJSON, GBT_MODEL_FLAT};
    const char *const names[] = {"stump.json", "stump.ubj", "stump.gbt"};
    static char bytes[4096];
    size_t size = 0;
    gbt_model *model = sample_model();
    for (size_t i = 0; i < 3; i++) {
        gbt_model_format format;
        CHECK(gbt_model_format_of(names[i], &format, &error) == GBT_OK && format == formats[i]);
        CHECK(gbt_model_save(model, scratch_path(names[i]), &error) == GBT_OK);
        CHECK(is_the_stump(gbt_model_load(scratch_path(names[i]), NULL, &error)));
        CHECK(gbt_model_save_memory(model, format, bytes, sizeof bytes, &size, &error) == GBT_OK);
        CHECK(is_the_stump(gbt_model_load_memory(bytes, size, NULL, &error)));
    }
    gbt_model_free(model);

    gbt_model_storage storage;
    const gbt_model *view = gbt_model_view(bytes, size, &storage, &error);
    CHECK(predicts_prices(view, gbt_dense(cells, ROWS, COLUMNS)));
}

static void a_model_is_copied_with_changes(void) {
    gbt_model *model = train_on(sample_data(), halving_params());
    gbt_attribute author = {.name = "author", .value = "me"};
    gbt_copy_options options = {.first_round = 1,
                                .end_round = 2,
                                .attributes = &author,
                                .attribute_count = 1,
                                .without_statistics = 1,
                                .allocator = NULL};
    gbt_model *copy = gbt_model_copy(model, &options, &error);
    CHECK(gbt_model_round_count(copy) == 1 && gbt_model_node(copy, 0, 2).values[0] == 1);
    CHECK(gbt_model_node(copy, 0, 0).gain == 0);
    CHECK(is(gbt_model_attribute_name(copy, 0), "author"));
    gbt_model_free(copy);
    gbt_model_free(model);
}

static void a_copy_takes_the_names_of_categories(void) {
    gbt_model *model = sample_model();
    const char *const names[] = {"cyan", "teal", "navy"};
    gbt_category_list list = {.feature = 1, .categories = names, .category_count = 3};
    gbt_copy_options options = {.category_lists = &list, .category_list_count = 1};
    gbt_model *copy = gbt_model_copy(model, &options, &error);
    CHECK(gbt_model_category_code(copy, 1, "navy") == 2);
    gbt_model_free(copy);
    gbt_model_free(model);
}

static void a_row_gives_values_margins_and_leaves(void) {
    const gbt_output outputs[] = {GBT_OUTPUT_VALUE, GBT_OUTPUT_MARGIN, GBT_OUTPUT_LEAF};
    const float expected[] = {11, 11, 2};
    const float row[] = {6, 0};
    const float ten = 10;
    gbt_model *model = train_on(sample_data(), halving_params());
    for (size_t i = 0; i < 3; i++) {
        float got = 0;
        gbt_predict_options options = {.output = outputs[i],
                                       .first_round = 1,
                                       .end_round = 2,
                                       .base_margin = i < 2 ? &ten : NULL};
        CHECK(gbt_predict_out_count(model, 5, &options) == 5);
        CHECK(gbt_predict_row(model, row, COLUMNS, &options, &got, 1, &error) == GBT_OK);
        CHECK(got == expected[i]);
    }
    gbt_model_free(model);
}

static void a_predictor_explains(void) {
    const gbt_shap_kind kinds[] = {GBT_SHAP_EXACT, GBT_SHAP_APPROXIMATE, GBT_SHAP_INTERACTIONS};
    const float contributions[] = {-4, 0, 4};
    const float interactions[] = {-4, 0, 0, 0, 0, 0, 0, 0, 4};
    gbt_model *model = sample_model();
    gbt_device cpu = {.kind = GBT_CPU, .index = 0};
    gbt_predictor *predictor = gbt_predictor_create(model, cpu, NULL, &error);
    for (size_t i = 0; i < 3; i++) {
        float got[9];
        gbt_predict_options options = {.shap = kinds[i],
                                       .nthread = 2,
                                       .jobs = &in_turn,
                                       .allocator = NULL,
                                       .predictor = predictor};
        size_t count = gbt_shap_out_count(model, 1, &options);
        CHECK(count == (i < 2 ? 3 : 9));
        CHECK(gbt_shap(model, gbt_dense(cells, 1, COLUMNS), &options, got, 9, &error) == GBT_OK);
        for (size_t k = 0; k < count && k < 9; k++) {
            CHECK_NEAR(got[k], count == 3 ? contributions[k] : interactions[k], 1e-6);
        }
    }
    gbt_predictor_free(predictor);
    gbt_model_free(model);
}

static void a_copy_takes_every_second_round(void) {
    gbt_params params = halving_params();
    params.num_round = 3;
    gbt_model *model = train_on(sample_data(), params);
    gbt_copy_options options = {.round_step = 2};
    gbt_model *copy = gbt_model_copy(model, &options, &error);
    CHECK(gbt_model_round_count(copy) == 2 && gbt_model_node(copy, 0, 2).values[0] == 2);
    CHECK(gbt_model_node(copy, 1, 2).values[0] == 0.5f);
    gbt_model_free(copy);
    gbt_model_free(model);
}

static void run_model_tests(void) {
    RUN(a_model_names_its_parts);
    RUN(a_model_shows_its_nodes);
    RUN(a_model_has_importances_and_dumps);
    RUN(a_model_is_saved_loaded_and_viewed);
    RUN(a_model_is_copied_with_changes);
    RUN(a_copy_takes_the_names_of_categories);
    RUN(a_row_gives_values_margins_and_leaves);
    RUN(a_predictor_explains);
    RUN(a_copy_takes_every_second_round);
}
