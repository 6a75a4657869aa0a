#include "random_model.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct writer {
    const model_shape *shape;
    uint64_t state;
    char *text;
    size_t length, capacity;
} writer;

typedef struct draft_node {
    long left, parent, feature, missing_left, categorical; /* left is -1 in a leaf */
    size_t depth;
    float value, cover;
} draft_node;

enum {
    DELETED = 2147483647
};

static size_t draw_below(writer *w, size_t count) {
    w->state = w->state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)((w->state >> 33) % count);
}

static float draw_leaf_value(writer *w) {
    return ((float)draw_below(w, 2000001) - 1000000) / 1048576;
}

static size_t spacing_of(const model_shape *shape) {
    return shape->spacing ? shape->spacing : 1;
}

static bool is_categorical(const model_shape *shape, size_t feature) {
    return shape->categories > 0 && feature % (3 * spacing_of(shape)) == 0;
}

static float draw_number(writer *w) {
    static const float edges[] = {0.0f, -0.0f, 1e-45f, -1e-45f, 3e-45f, INFINITY, -INFINITY};
    if (draw_below(w, 12) == 0) {
        return edges[draw_below(w, sizeof edges / sizeof *edges)];
    }
    size_t count = w->shape->thresholds ? w->shape->thresholds : 20;
    return ((float)draw_below(w, count) - (float)count / 2) / 8;
}

static void put(writer *w, const char *format, ...) {
    if (w->capacity - w->length < 1024) {
        w->capacity = 2 * w->capacity + 4096;
        w->text = (char *)realloc(w->text, w->capacity);
    }
    va_list values;
    va_start(values, format);
    w->length += (size_t)vsnprintf(w->text + w->length, w->capacity - w->length, format, values);
    va_end(values);
}

static void put_float(writer *w, float value) {
    if (isinf(value)) {
        put(w, value > 0 ? "Infinity," : "-Infinity,");
    } else {
        put(w, "%.9E,", value);
    }
}

/* Items end in a comma, which the last of them gives up. */
static void end_list(writer *w) {
    w->length -= w->text[w->length - 1] == ',';
    put(w, "],");
}

static size_t add_node(draft_node *nodes, size_t count, long parent, size_t depth, float cover) {
    draft_node node = {-1, parent, 0, 0, 0, depth, 0, cover};
    nodes[count] = node;
    return count + 1;
}

static size_t split_leaf(writer *w, draft_node *nodes, size_t count, size_t id) {
    const model_shape *shape = w->shape;
    size_t deleted = shape->deleted_nodes && draw_below(w, 3) == 0 ? 1 : 0;
    for (deleted += id == 0 ? shape->gap : 0; deleted > 0; deleted--) {
        count = add_node(nodes, count, (long)id, SIZE_MAX, 0);
        nodes[count - 1].feature = DELETED;
        nodes[count - 1].missing_left = 1;
    }
    size_t feature = draw_below(w, shape->features / spacing_of(shape)) * spacing_of(shape);
    draft_node *node = &nodes[id];
    node->left = (long)count;
    node->feature = (long)feature;
    node->missing_left = (long)draw_below(w, 2);
    node->categorical = is_categorical(shape, feature);
    float left_cover = node->cover * (float)(1 + draw_below(w, 15)) / 16;
    count = add_node(nodes, count, (long)id, node->depth + 1, left_cover);
    return add_node(nodes, count, (long)id, node->depth + 1, node->cover - left_cover);
}

static size_t grow_tree(writer *w, draft_node *nodes) {
    const model_shape *shape = w->shape;
    size_t count = add_node(nodes, 0, DELETED, 0, 1e20f);
    size_t leaves = shape->ragged ? 1 + draw_below(w, shape->leaves) : shape->leaves;
    for (size_t made = 1; made < leaves; made++) {
        size_t id = shape->chains && made > 1 ? count - 1 - draw_below(w, 2) : draw_below(w, count);
        size_t tried = 0;
        for (; tried < count && (nodes[id].left >= 0 || nodes[id].depth >= shape->depth); tried++) {
            id = (id + 1) % count;
        }
        count = tried < count ? split_leaf(w, nodes, count, id) : count;
    }
    for (size_t id = 0; id < count; id++) {
        nodes[id].value = nodes[id].left < 0 ? draw_leaf_value(w) : draw_number(w);
    }
    return count;
}

static void put_integers(writer *w, const char *name, const draft_node *nodes, size_t count,
                         size_t offset) {
    put(w, "\"%s\":[", name);
    for (size_t id = 0; id < count; id++) {
        put(w, "%ld,", *(const long *)(const void *)((const char *)&nodes[id] + offset));
    }
    end_list(w);
}

static void put_floats(writer *w, const char *name, const draft_node *nodes, size_t count,
                       size_t offset) {
    put(w, "\"%s\":[", name);
    for (size_t id = 0; id < count; id++) {
        put_float(w, *(const float *)(const void *)((const char *)&nodes[id] + offset));
    }
    end_list(w);
}

static void put_drawn_floats(writer *w, const char *name, size_t count, float offset) {
    put(w, "\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        put_float(w, offset + draw_leaf_value(w));
    }
    end_list(w);
}

/* Each set has its own highest code, and about half of those below it. */
static void put_categories(writer *w, const draft_node *nodes, size_t count) {
    static const char *const names[] = {"nodes", "segments", "sizes"};
    size_t(*lists)[3] = (size_t(*)[3])calloc(count, sizeof *lists);
    size_t sets = 0;
    size_t total = 0;
    put(w, "\"categories\":[");
    for (size_t id = 0; id < count; id++) {
        if (nodes[id].categorical) {
            size_t first = total;
            size_t highest = draw_below(w, w->shape->categories);
            for (size_t code = 0; code <= highest; code++) {
                if (code == highest || draw_below(w, 2)) {
                    put(w, "%zu,", code);
                    total++;
                }
            }
            size_t entry[3] = {id, first, total - first};
            memcpy(lists[sets++], entry, sizeof entry);
        }
    }
    end_list(w);
    for (size_t list = 0; list < 3; list++) {
        put(w, "\"categories_%s\":[", names[list]);
        for (size_t set = 0; set < sets; set++) {
            put(w, "%zu,", lists[set][list]);
        }
        end_list(w);
    }
    free(lists);
}

static void put_tree(writer *w, size_t index, draft_node *nodes) {
    size_t count = grow_tree(w, nodes);
    size_t leaf_size = w->shape->vector_leaves ? w->shape->classes : 1;
    put(w, "{\"id\":%zu,", index);
    put_integers(w, "left_children", nodes, count, offsetof(draft_node, left));
    put_integers(w, "parents", nodes, count, offsetof(draft_node, parent));
    put_integers(w, "split_indices", nodes, count, offsetof(draft_node, feature));
    put_integers(w, "default_left", nodes, count, offsetof(draft_node, missing_left));
    put_integers(w, "split_type", nodes, count, offsetof(draft_node, categorical));
    put_floats(w, "split_conditions", nodes, count, offsetof(draft_node, value));
    put_floats(w, "sum_hessian", nodes, count, offsetof(draft_node, cover));
    put_drawn_floats(w, "loss_changes", count, 1);
    put_drawn_floats(w, "base_weights", count * leaf_size, 0);
    put_categories(w, nodes, count);
    long leaves = 0;
    size_t deleted = 0;
    put(w, "\"right_children\":[");
    for (size_t id = 0; id < count; id++) {
        deleted += nodes[id].feature == DELETED;
        long in_leaf = leaf_size > 1 && nodes[id].left < 0 ? leaves++ : -1;
        put(w, "%ld,", nodes[id].left < 0 ? in_leaf : nodes[id].left + 1);
    }
    end_list(w);
    if (leaf_size > 1) {
        put_drawn_floats(w, "leaf_weights", (size_t)leaves * leaf_size, 0);
    }
    put(w,
        "\"tree_param\":{\"num_nodes\":\"%zu\",\"num_deleted\":\"%zu\",\"num_feature\":\"%zu\","
        "\"size_leaf_vector\":\"%zu\"}},",
        count, deleted, w->shape->features, leaf_size);
}

static void put_trees(writer *w) {
    const model_shape *shape = w->shape;
    size_t per_round = shape->classes && !shape->vector_leaves ? shape->classes : 1;
    size_t trees = shape->rounds * per_round;
    draft_node *nodes = (draft_node *)calloc(3 * shape->leaves + shape->gap, sizeof *nodes);
    put(w, "\"name\":\"gbtree\",\"model\":{\"trees\":[");
    for (size_t t = 0; t < trees; t++) {
        put_tree(w, t, nodes);
    }
    free(nodes);
    end_list(w);
    put(w, "\"tree_info\":[");
    for (size_t t = 0; t < trees; t++) {
        put(w, "%zu,", t % per_round);
    }
    end_list(w);
    put(w, "\"iteration_indptr\":[");
    for (size_t round = 0; round <= shape->rounds; round++) {
        put(w, "%zu,", round * per_round);
    }
    end_list(w);
    if (shape->dropout) {
        put_drawn_floats(w, "weight_drop", trees, 1);
    }
    put(w, "\"gbtree_model_param\":{\"num_trees\":\"%zu\",\"num_parallel_tree\":\"1\"}}", trees);
}

static void put_model(writer *w) {
    const model_shape *shape = w->shape;
    const char *usual = shape->classes ? "multi:softprob" : "binary:logistic";
    put(w, "{\"learner\":{\"attributes\":{},\"gradient_booster\":{");
    if (shape->linear) {
        put(w, "\"name\":\"gblinear\",\"model\":{");
        put_drawn_floats(w, "weights",
                         (shape->features + 1) * (shape->classes ? shape->classes : 1), 0);
        put(w, "\"boosted_rounds\":%zu}", shape->rounds);
    } else {
        put_trees(w);
    }
    /* Either way the intercept is exact: the logit of a half, or a half. */
    put(w,
        "},\"learner_model_param\":{\"base_score\":\"5E-1\",\"num_class\":\"%zu\","
        "\"num_feature\":\"%zu\"},\"objective\":{\"name\":\"%s\"",
        shape->classes, shape->features, shape->objective ? shape->objective : usual);
    if (shape->classes) {
        put(w, ",\"softmax_multiclass_param\":{\"num_class\":\"%zu\"}", shape->classes);
    }
    put(w, "}},\"version\":[3,4,2]}");
}

gbt_model *random_model(const model_shape *shape) {
    writer w = {shape, shape->seed, NULL, 0, 0};
    put_model(&w);
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(w.text, w.length, NULL, &error);
    free(w.text);
    if (!model) {
        printf("  a random model did not load: %s\n", error.message);
        exit(1);
    }
    return model;
}

static float draw_cell(writer *w, size_t feature) {
    static const float odd_codes[] = {-1, -0.5f, -0.0f, -1e-45f, 1.75f, 16777216, 1e30f, INFINITY};
    size_t kind = draw_below(w, 10);
    if (kind == 0) {
        return draw_below(w, 2) ? NAN : -NAN;
    }
    if (!is_categorical(w->shape, feature)) {
        float value = draw_number(w);
        return kind == 1 ? nextafterf(value, -INFINITY) : value;
    }
    return kind == 1 ? odd_codes[draw_below(w, sizeof odd_codes / sizeof *odd_codes)]
                     : (float)draw_below(w, w->shape->categories + 2);
}

float *random_rows(const model_shape *shape, size_t rows) {
    writer w = {shape, ~shape->seed, NULL, 0, 0};
    float *values = (float *)malloc((rows * shape->features + 1) * sizeof *values);
    for (size_t i = 0; i < rows * shape->features; i++) {
        float value = draw_cell(&w, i % shape->features);
        values[i] = shape->linear && fabsf(value) > 1e9f ? 3 : value;
    }
    return values;
}

gbt_matrix sparse_rows(const float *values, size_t rows, size_t columns, gbt_layout layout) {
    bool by_rows = layout == GBT_LAYOUT_CSR;
    size_t lines = by_rows ? rows : columns;
    uint32_t *starts = (uint32_t *)calloc(lines + 1 + 2 * rows * columns, sizeof *starts);
    uint32_t *indices = starts + lines + 1;
    float *present = (float *)(void *)(indices + rows * columns);
    uint32_t count = 0;
    for (size_t line = 0; line < lines; line++) {
        for (uint32_t i = 0; i < (by_rows ? columns : rows); i++) {
            float value = by_rows ? values[line * columns + i] : values[i * columns + line];
            if (!isnan(value)) {
                indices[count] = i;
                present[count++] = value;
            }
        }
        starts[line + 1] = count;
    }
    gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, present, GBT_F32};
    return by_rows ? gbt_csr(arrays, rows, columns) : gbt_csc(arrays, rows, columns);
}

bool plain_goes_right(const gbt_node *node, float value) {
    if (isnan(value)) {
        return !node->missing_left;
    }
    if (!node->categories) {
        return value >= node->threshold;
    }
    if (value < 0 || value >= 32 * (double)node->category_words) {
        return false;
    }
    return node->categories[(size_t)value / 32] >> ((size_t)value % 32) & 1;
}

size_t plain_leaf(const gbt_model *model, size_t tree, const float *row) {
    size_t id = 0;
    for (gbt_node node = gbt_model_node(model, tree, 0); node.left;
         node = gbt_model_node(model, tree, id)) {
        id = plain_goes_right(&node, row[node.feature]) ? node.right : node.left;
    }
    return id;
}

bool same_floats(const float *got, const float *want, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits[2];
        memcpy(&bits[0], &got[i], sizeof *got);
        memcpy(&bits[1], &want[i], sizeof *want);
        if (bits[0] != bits[1]) {
            printf("  value %zu is %.9g, not %.9g\n", i, got[i], want[i]);
            return false;
        }
    }
    return true;
}
