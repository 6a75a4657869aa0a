/* Asks Linux to back a large array with huge pages. A deep node's rows lie a page or more apart,
 * and with small pages the TLB miss for a row costs more than adding it to a histogram. */

#define GBTI_HUGE_PAGE_BYTES ((size_t)2 << 20)

#if defined(__linux__) && !defined(GBT_NO_STDIO)
#include <sys/mman.h>

#ifdef MADV_HUGEPAGE
#define GBTI_HUGE_PAGE_ADVICE MADV_HUGEPAGE
#else /* Strict C hides it, and madvise, which bins/cache_file.c has declared. */
#define GBTI_HUGE_PAGE_ADVICE 14
#endif

/* For memory that is not yet written to. That of a caller's allocator is left as it was given. */
static void gbti_prefer_huge_pages(const gbti_heap *heap, void *memory, size_t bytes) {
    size_t lead = (0 - (size_t)(uintptr_t)memory) % GBTI_HUGE_PAGE_BYTES;
    if (!heap->allocator.allocate && bytes >= lead + GBTI_HUGE_PAGE_BYTES) {
        size_t whole_pages = (bytes - lead) / GBTI_HUGE_PAGE_BYTES * GBTI_HUGE_PAGE_BYTES;
        (void)madvise((char *)memory + lead, whole_pages, GBTI_HUGE_PAGE_ADVICE);
    }
}
#else
static void gbti_prefer_huge_pages(const gbti_heap *heap, void *memory, size_t bytes) {
    (void)heap;
    (void)memory;
    (void)bytes;
}
#endif

/* gbti_alloc, for an array that may be large. */
static void *gbti_alloc_huge(gbti_heap *heap, size_t count, size_t item_size) {
    void *memory = gbti_alloc(heap, count, item_size);
    if (memory) {
        gbti_prefer_huge_pages(heap, memory, count * item_size);
    }
    return memory;
}
