/* An array whose final size is not known. It grows by blocks, so that it is copied only once, and
 * each block is freed as it is copied. */

typedef struct gbti_pile_block {
    struct gbti_pile_block *earlier;
    size_t size; /* of the bytes that follow */
} gbti_pile_block;

typedef struct gbti_pile {
    gbti_pile_block *last;
    size_t size;
} gbti_pile;

/* Room for `rows` more rows of `row_size` bytes, or null. */
static void *gbti_pile_extend(gbti_heap *heap, gbti_pile *pile, size_t rows, size_t row_size) {
    size_t size = gbti_min(gbti_product(rows, row_size), SIZE_MAX / 2);
    gbti_pile_block *block = (gbti_pile_block *)gbti_alloc(heap, sizeof *block + size, 1);
    if (!block) {
        return NULL;
    }
    block->earlier = pile->last;
    block->size = size;
    pile->last = block;
    pile->size += size;
    return block + 1;
}

#define GBTI_PILE_ON(heap, pile, type, count)                                                      \
    ((type *)gbti_pile_extend((heap), (pile), (count), sizeof(type)))

/* Empties the pile into `out`. Going from the last block back lets malloc shrink as it goes. */
static void gbti_pile_move(gbti_heap *heap, gbti_pile *pile, void *out) {
    while (pile->last) {
        gbti_pile_block *block = pile->last;
        pile->size -= block->size;
        pile->last = block->earlier;
        memcpy((char *)out + pile->size, block + 1, block->size);
        gbti_free(heap, block);
    }
}
