/* Messages and heaps. */
#include "check.h"
#include "gbt_device.h"

static void numbers_in_messages_read_as_people_write_them(void) {
    const double values[] = {0, 1, -2.5, 0.1f, 1000000, 1e7, 0.00012, 1.5e-5, 0.99999999, 3e38};
    const char *const texts[] = {"0",   "1",       "-2.5",   "0.1", "1000000",
                                 "1e7", "0.00012", "1.5e-5", "1",   "3e38"};
    for (size_t i = 0; i < GBTI_COUNT_OF(values); i++) {
        char text[32];
        gbti_format(text, sizeof text, "%g", values[i]);
        CHECK_TEXT(text, texts[i]);
    }
    char text[80];
    gbti_format(text, sizeof text, "%d %u %zu %lld 5%%", -7, 4000000000u, (size_t)0,
                (long long)INT64_MIN);
    CHECK_TEXT(text, "-7 4000000000 0 -9223372036854775808 5%");
}

static void a_message_stays_one_line_within_its_buffer(void) {
    char text[8];
    gbti_format(text, sizeof text, "%.*s%s", 2, "abcd", "\n\033[31mred");
    CHECK_TEXT(text, "ab??[31");
}

static void blocks_are_aligned_and_freed_in_any_order(void) {
    gbti_heap heap = gbti_heap_make(NULL);
    char *blocks[3];
    for (size_t i = 0; i < 3; i++) {
        blocks[i] = GBTI_NEW(&heap, char, i);
        CHECK(blocks[i] && (uintptr_t)blocks[i] % GBTI_ALIGNMENT == 0);
    }
    gbti_free(&heap, blocks[1]);
    gbti_free(&heap, blocks[2]);
    gbti_free(&heap, blocks[0]);
    CHECK(heap.used == 0 && !heap.blocks && heap.peak == 3 + 3 * GBTI_BLOCK_OVERHEAD);
}

static void a_size_that_overflows_is_refused(void) {
    gbti_heap heap = gbti_heap_make(NULL);
    CHECK(gbti_alloc(&heap, SIZE_MAX / 4 + 2, 4) == NULL);
    CHECK(heap.used == 0);
    gbti_heap_destroy(&heap);
}

static void an_array_grows_up_to_the_limit_and_keeps_its_items(void) {
    gbt_allocator allocator = {NULL, NULL, NULL, 4000};
    gbti_heap heap = gbti_heap_make(&allocator);
    gbt_error error = {GBT_OK, ""};
    size_t *items = NULL;
    size_t count = 0;
    for (; GBTI_RESERVE(&heap, items, count + 1, &error) == GBT_OK; count++) {
        items[count] = count;
    }
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "limit of 4000");
    CHECK(count > 100 && heap.peak <= 4000);
    for (size_t i = 0; i < count; i++) {
        CHECK(items[i] == i);
    }
    gbti_heap_destroy(&heap);
}

static void every_status_has_its_name(void) {
    CHECK_TEXT(gbt_status_name(GBT_OK), "GBT_OK");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_MEMORY), "GBT_ERROR_MEMORY");
    CHECK_TEXT(gbt_status_name(GBT_ERROR_CALLBACK), "GBT_ERROR_CALLBACK");
}

int main(void) {
    RUN(numbers_in_messages_read_as_people_write_them);
    RUN(a_message_stays_one_line_within_its_buffer);
    RUN(blocks_are_aligned_and_freed_in_any_order);
    RUN(a_size_that_overflows_is_refused);
    RUN(an_array_grows_up_to_the_limit_and_keeps_its_items);
    RUN(every_status_has_its_name);
    return test_status();
}
