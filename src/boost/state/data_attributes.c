/* Passing the training data's attributes on to the model, the same on every rank. */

/* Each name and value with its terminator, one after another. */
static gbt_status gbti_pack_attributes(gbti_heap *heap, const gbti_attribute_list *list,
                                       gbti_bytes *packed, gbt_error *error) {
    char *bytes = NULL;
    size_t length = 0;
    GBTI_TRY(GBTI_RESERVE(heap, bytes, 1, error));
    for (size_t i = 0; i < 2 * list->count; i++) {
        const char *text = i % 2 == 0 ? list->items[i / 2].name : list->items[i / 2].value;
        size_t size = strlen(text) + 1;
        GBTI_TRY(GBTI_RESERVE(heap, bytes, length + size, error));
        memcpy(bytes + length, text, size);
        length += size;
    }
    *packed = gbti_bytes_between(bytes, bytes + length);
    return GBT_OK;
}

/* Replaces `bytes` with those of rank `root`. */
static gbt_status gbti_broadcast_bytes(gbti_comm *comm, gbti_heap *heap, size_t root,
                                       gbti_bytes *bytes, gbt_error *error) {
    bool sends = gbti_comm_rank(comm) == root;
    int64_t length = sends ? (int64_t)bytes->length : 0;
    GBTI_TRY(gbti_allreduce(comm, &length, 1, error));
    size_t word_count = gbti_divide_up((size_t)length, sizeof(int64_t));
    int64_t *words = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, words, word_count, error));
    if (sends) {
        memcpy(words, bytes->start, bytes->length);
    }
    bytes->start = (const char *)words;
    bytes->length = (size_t)length;
    return word_count > 0 ? gbti_allreduce(comm, words, word_count, error) : GBT_OK;
}

/* A share without rows may not know the table's missing value, so it takes another rank's. */
static gbt_status gbti_share_attributes(gbti_comm *comm, const gbt_data *data, gbti_heap *scratch,
                                        gbti_bytes *packed, gbt_error *error) {
    bool has_rows = data->set.x.rows > 0;
    gbti_bytes own = *packed;
    size_t root = has_rows ? gbti_comm_rank(comm) : 0;
    GBTI_TRY(gbti_allreduce_max(comm, scratch, &root, error));
    GBTI_TRY(gbti_broadcast_bytes(comm, scratch, root, packed, error));
    bool same = own.length == packed->length && memcmp(own.start, packed->start, own.length) == 0;
    if (has_rows && !same) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the data's missing value or attributes are not the same as on rank %zu",
                         root);
    }
    return GBT_OK;
}

static gbt_status gbti_copy_attributes_to_model(gbt_booster *booster, const gbt_data *data,
                                                gbti_heap *scratch, gbt_error *error) {
    gbti_bytes packed;
    GBTI_TRY(gbti_pack_attributes(scratch, &data->attributes, &packed, error));
    if (gbti_comm_size(booster->ctx.comm) > 1) {
        GBTI_TRY(gbti_share_attributes(booster->ctx.comm, data, scratch, &packed, error));
    }
    for (const char *name = packed.start; name < packed.start + packed.length;) {
        const char *value = name + strlen(name) + 1;
        const char *stored = gbt_model_attribute(booster->model, name);
        if (gbti_is_reserved_attribute(name)) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "the attribute %s is the library's own",
                             name);
        }
        if (!stored || !gbti_same_string(stored, value)) {
            GBTI_TRY(gbti_model_set_attribute(booster->model, name, value, error));
        }
        name = value + strlen(value) + 1;
    }
    return GBT_OK;
}

static gbt_status gbti_inherit_data_attributes(gbt_booster *booster, const gbt_data *data,
                                               gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = gbti_copy_attributes_to_model(booster, data, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}
