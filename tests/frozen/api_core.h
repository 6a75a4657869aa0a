/* Versions, errors, memory, threads and ranks. */

static void the_version_is_spelt_both_ways(void) {
    char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", GBT_VERSION_MAJOR, GBT_VERSION_MINOR,
             GBT_VERSION_PATCH);
    CHECK_TEXT(text, GBT_VERSION);
}

static void statuses_have_names(void) {
    CHECK(GBT_OK == 0);
    CHECK_TEXT(gbt_status_name(GBT_OK), "GBT_OK");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_ARGUMENT), "GBT_ERROR_ARGUMENT");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_PARAMETER), "GBT_ERROR_PARAMETER");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_DATA), "GBT_ERROR_DATA");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_FORMAT), "GBT_ERROR_FORMAT");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_UNSUPPORTED), "GBT_ERROR_UNSUPPORTED");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_MEMORY), "GBT_ERROR_MEMORY");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_IO), "GBT_ERROR_IO");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_DEVICE), "GBT_ERROR_DEVICE");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_CALLBACK), "GBT_ERROR_CALLBACK");

    CHECK(!gbt_model_load_memory("?", 1, NULL, &error));
    gbt_status status = error.status;
    CHECK(status == GBT_ERROR_FORMAT && error.message[0]);
}

static void the_build_describes_itself(void) {
    char text[GBT_FLOAT_TEXT_SIZE];
    CHECK(gbt_self_check(&error) == GBT_OK);
    CHECK(gbt_default_threads() >= 1);
    CHECK(strlen(gbt_vector_level()) > 0);
    CHECK(gbt_float_text(0.1f, text) == 3);
    CHECK_TEXT(text, "0.1");
}

static void *take_counted(void *user, size_t size) {
    *(size_t *)user += size;
    return malloc(size);
}

static void release_counted(void *user, void *memory, size_t size) {
    *(size_t *)user -= size;
    free(memory);
}

static void an_allocator_gets_all_back_and_sets_a_limit(void) {
    size_t held = 0;
    gbt_allocator counted = {.allocate = take_counted, .release = release_counted, .user = &held};
    gbt_params params = stump_params();
    params.allocator = counted;
    gbt_model *model = train_on(sample_data(), params);
    CHECK(held > 0);
    CHECK(is_the_stump(model));
    CHECK(held == 0);

    counted.limit = 16;
    gbt_data_options options = {.allocator = &counted};
    CHECK(!gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error));
    CHECK(error.status == GBT_ERROR_MEMORY);
}

static void run_in_turn(void *user, void (*job)(void *context, int index), void *context,
                        int count) {
    (void)user;
    for (int i = 0; i < count; i++) {
        job(context, i);
    }
}

static const gbt_jobs in_turn = {.run = run_in_turn, .user = NULL};

static int sum_alone(void *user, int64_t *values, size_t count) {
    (void)user, (void)values, (void)count;
    return 0;
}

static int gather_alone(void *user, const void *mine, size_t size, void *all) {
    (void)user;
    if (size) {
        memcpy(all, mine, size);
    }
    return 0;
}

static void one_rank_trains_on_a_job_system(void) {
    gbt_params params = stump_params();
    params.nthread = 3;
    params.jobs = in_turn;
    params.collective = (gbt_collective){.rank = 0,
                                         .size = 1,
                                         .all_reduce = sum_alone,
                                         .all_gather = gather_alone,
                                         .all_to_all = gather_alone,
                                         .user = NULL};
    gbt_data_options options = {.features = features, .is_share = 1};
    gbt_data *share = gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error);
    CHECK(is_the_stump(train_on(share, params)));
}

#ifdef GBT_USE_MPI
gbt_collective (*const ranks_of_mpi)(MPI_Comm *) = gbt_mpi_collective;
#endif

static void run_core_tests(void) {
    RUN(the_version_is_spelt_both_ways);
    RUN(statuses_have_names);
    RUN(the_build_describes_itself);
    RUN(an_allocator_gets_all_back_and_sets_a_limit);
    RUN(one_rank_trains_on_a_job_system);
}
