/* Draws the first levels of one tree, from left to right. */
#include "tree.h"

#include "../model/text.h"
#include "chart.h"
#include "context.h"

#include <math.h>
#include <stdio.h>

/* Slots are numbered as in a full tree: the root is 1, and s has the children 2s and 2s + 1. */
enum {
    LEVELS = 5,
    SLOTS = 1 << LEVELS
};

enum {
    BOX_WIDTH = 156,
    BOX_HEIGHT = 36,
    COLUMN_WIDTH = 220,
    ROW_HEIGHT = 42,
    BOX_CHARACTERS = 21
};

#define MAX_CATEGORIES_NAMED 20

typedef struct slot {
    bool used;
    gbt_node node;
    int level;
    int top, rows; /* the rows of the drawing that its subtree covers */
} slot;

static bool shows_children(const slot *at) {
    return at->used && at->node.left && at->level + 1 < LEVELS;
}

static double middle_of(const slot *at) {
    return (at->top + at->rows / 2.0) * ROW_HEIGHT;
}

/* A categorical test holds for the rows that go right. "Yes" is always drawn on top. */
static void fill_slots(const cli_page *page, slot *slots) {
    slots[1] = (slot){.used = true, .node = gbt_model_node(page->model, page->tree, 0)};
    for (size_t s = 2; s < SLOTS; s++) {
        const slot *parent = &slots[s / 2];
        if (shows_children(parent)) {
            bool left = (s % 2 == 0) == !parent->node.categories;
            size_t index = left ? parent->node.left : parent->node.right;
            slots[s] = (slot){.used = true,
                              .node = gbt_model_node(page->model, page->tree, index),
                              .level = parent->level + 1};
        }
    }
    for (size_t s = SLOTS - 1; s > 0; s--) {
        slots[s].rows = shows_children(&slots[s]) ? slots[2 * s].rows + slots[2 * s + 1].rows : 1;
    }
    for (size_t s = 2; s < SLOTS; s++) {
        slots[s].top = slots[s / 2].top + (s % 2 ? slots[s - 1].rows : 0);
    }
}

/* Returns the first category of a node's set from `code` on, which must exist. It skips empty
 * words, since a set may span millions of codes. */
static size_t next_category(const gbt_node *node, size_t code) {
    for (;;) {
        uint32_t rest = node->categories[code / 32] >> code % 32;
        if (rest & 1) {
            return code;
        }
        code = rest ? code + 1 : (code / 32 + 1) * 32;
    }
}

static size_t count_categories(const gbt_node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->category_words; i++) {
        for (uint32_t rest = node->categories[i]; rest; rest &= rest - 1) {
            count++;
        }
    }
    return count;
}

static cli_string describe_categories(const gbt_model *model, const gbt_node *node) {
    gbt_feature feature = gbt_model_feature(model, node->feature);
    cli_string list = {"in"};
    size_t count = count_categories(node);
    for (size_t i = 0, code = 0; i < count && i < MAX_CATEGORIES_NAMED; i++, code++) {
        code = next_category(node, code);
        cli_string_append(&list, "%s", i > 0 ? ", " : " ");
        if (code < feature.category_count) {
            cli_string_append(&list, "%s",
                              cli_truncate(feature.categories[code], BOX_CHARACTERS).text);
        } else {
            cli_string_append(&list, "%zu", code);
        }
    }
    if (count > MAX_CATEGORIES_NAMED) {
        cli_string_append(&list, " and %zu more", count - MAX_CATEGORIES_NAMED);
    }
    return list;
}

/* A box's second line: a split's condition, or a leaf's values. */
static cli_string describe_node(const cli_page *page, const gbt_node *node) {
    cli_string line = {""};
    if (node->categories) {
        return describe_categories(page->model, node);
    }
    if (node->left) {
        char threshold[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(node->threshold, threshold);
        cli_string_append(&line, "< %s", threshold);
    }
    for (size_t k = 0; !node->left && k < gbt_model_tree(page->model, page->tree).leaf_size; k++) {
        cli_string_append(&line, "%s%s", k > 0 ? ", " : "", cli_short_number(node->values[k]).text);
    }
    return line;
}

static void put_box_line(FILE *out, const char *text, int y, const char *style) {
    fprintf(out, "<text class=%s x=7 y=%d>", style, y);
    cli_put_html(out, cli_truncate(text, BOX_CHARACTERS).text);
    fputs("</text>", out);
}

static void draw_box(const cli_page *page, const slot *at) {
    FILE *out = page->out;
    const gbt_node *node = &at->node;
    cli_string name = {"leaf"};
    if (node->left) {
        name = cli_feature_name(page->model, node->feature, CLI_MAX_NAME_LENGTH);
    }
    cli_string detail = describe_node(page, node);
    fprintf(out, "<g transform='translate(%d %.1f)'><title>", 1 + at->level * COLUMN_WIDTH,
            middle_of(at) - BOX_HEIGHT / 2.0);
    cli_put_html(out, name.text);
    fputc(' ', out);
    cli_put_html(out, detail.text);
    fprintf(out, "; cover %s</title><rect class=%s width=%d height=%d rx=5 />",
            cli_short_number(node->cover).text, node->left ? "split" : "leaf", BOX_WIDTH,
            BOX_HEIGHT);
    put_box_line(out, name.text, 15, "name");
    put_box_line(out, detail.text, 29, "detail");
    if (node->left && !shows_children(at)) {
        fprintf(out, "<path class=guide d='M%d %dh14'/>", BOX_WIDTH, BOX_HEIGHT / 2);
    }
    fputs("</g>\n", out);
}

/* A branch's thickness shows its share of the root's cover. */
static void draw_branch(FILE *out, const slot *slots, size_t s) {
    const slot *parent = &slots[s / 2];
    bool yes = s % 2 == 0;
    bool missing = yes == (parent->node.missing_left == !parent->node.categories);
    double share = fmin(fmax(slots[s].node.cover / slots[1].node.cover, 0), 1);
    int from = 1 + parent->level * COLUMN_WIDTH + BOX_WIDTH;
    int to = 1 + slots[s].level * COLUMN_WIDTH;
    double y = middle_of(&slots[s]);
    fprintf(out, "<path class=branch stroke-width=%.1f d='M%d %.1fC%d %.1f %d %.1f %d %.1f'/>",
            1 + 9 * share, from, middle_of(parent), from + 24, middle_of(parent), from + 8, y, to,
            y);
    fprintf(out, "<text x=%d y=%.1f text-anchor=end>%s%s</text>\n", to - 3, y + (yes ? -7 : 15),
            yes ? "yes" : "no", missing ? " ?" : "");
}

void cli_report_tree(const cli_page *page) {
    FILE *out = page->out;
    gbt_tree tree = gbt_model_tree(page->model, page->tree);
    slot slots[SLOTS] = {0};
    fill_slots(page, slots);
    fprintf(out, "<h2>Tree %zu</h2>\n<p class=note>", page->tree);
    if (gbt_model_output_count(page->model) > tree.leaf_size) {
        fputs("It adds to the margin of ", out);
        cli_put_html(out, cli_output_name(page->model, tree.output).text);
        fputs(". ", out);
    }
    if (tree.depth >= LEVELS) {
        fprintf(out, "These are the first %d of its %zu levels. ", LEVELS, tree.depth + 1);
    }
    fputs("A thicker branch has more cover, and ? marks where a missing value goes. Point at a box "
          "to read all of it.</p>\n",
          out);
    int columns = tree.depth < LEVELS ? (int)tree.depth : LEVELS - 1;
    fprintf(out, "<div class=scroll><svg width=%d height=%d>\n",
            columns * COLUMN_WIDTH + BOX_WIDTH + 16, slots[1].rows * ROW_HEIGHT);
    for (size_t s = 1; s < SLOTS; s++) {
        if (slots[s].used) {
            if (s > 1) {
                draw_branch(out, slots, s);
            }
            draw_box(page, &slots[s]);
        }
    }
    fputs("</svg></div>\n", out);
}
