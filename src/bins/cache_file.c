/* A file without a name, for bins that do not fit in memory.
 *
 * It is filled by writing, where a full disk is an error and not a signal, and then read through a
 * mapping. A mapping's pages count as the process's own until they are released. */

/* No system's pages are larger. */
#define GBTI_CACHE_ALIGNMENT ((size_t)65536)

#if (defined(__unix__) || defined(__APPLE__)) && !defined(GBT_NO_STDIO)
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef MADV_DONTNEED
#define GBTI_UNNEEDED_ADVICE MADV_DONTNEED
#else /* Strict C hides both. */
#define GBTI_UNNEEDED_ADVICE 4
GBTI_EXTERN int madvise(void *, size_t, int);
#endif

#define GBTI_MAX_CACHE_NAMES 1000u

static gbt_status gbti_open_cache(gbti_cache_file *file, const char *folder, size_t size,
                                  gbt_error *error) {
    const char *temporary = getenv("TMPDIR");
    folder = folder ? folder : temporary;
    folder = folder && *folder ? folder : "/var/tmp"; /* /tmp is often memory */
    char path[4096];
    size_t length = strlen(folder);
    errno = length + 64 < sizeof path ? EEXIST : ENAMETOOLONG;
    for (unsigned attempt = 0; errno == EEXIST && attempt < GBTI_MAX_CACHE_NAMES; attempt++) {
        memcpy(path, folder, length + 1);
        gbti_format(path + length, sizeof path - length, "/gbt-bins-%d-%u", (int)getpid(), attempt);
        file->descriptor = open(path, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
        if (file->descriptor >= 0) {
            unlink(path);
            fcntl(file->descriptor, F_SETFD, FD_CLOEXEC);
            file->is_open = true;
            file->size = size;
            return GBT_OK;
        }
    }
    return gbti_fail(error, GBT_ERROR_IO, "cannot make a cache file in %s: %s", folder,
                     strerror(errno));
}

static gbt_status gbti_write_cache(const gbti_cache_file *file, size_t offset, const uint8_t *bytes,
                                   size_t count, gbt_error *error) {
    bool succeeded = lseek(file->descriptor, (off_t)offset, SEEK_SET) >= 0;
    while (succeeded && count > 0) {
        ssize_t written = write(file->descriptor, bytes, count);
        succeeded = written > 0 || (written < 0 && errno == EINTR);
        bytes += written > 0 ? written : 0;
        count -= written > 0 ? (size_t)written : 0;
    }
    if (!succeeded) {
        return gbti_fail(error, GBT_ERROR_IO,
                         "cannot write the %zu bytes of bins to the cache folder: %s", file->size,
                         strerror(errno));
    }
    return GBT_OK;
}

/* One byte more gives the file its size, whatever was left unwritten before it. */
static gbt_status gbti_map_cache(gbti_cache_file *file, gbt_error *error) {
    const uint8_t last = 0;
    GBTI_TRY(gbti_write_cache(file, file->size++, &last, 1, error));
    void *bytes = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->descriptor, 0);
    if (bytes == MAP_FAILED) {
        return gbti_fail(error, GBT_ERROR_MEMORY, "cannot map the %zu bytes of the cache file: %s",
                         file->size, strerror(errno));
    }
    file->bytes = (uint8_t *)bytes;
    return GBT_OK;
}

/* Releases the resident pages of a range. They stay readable, also for other threads meanwhile, and
 * a refusal only leaves them in memory. */
static void gbti_release_cache_pages(const gbti_cache_file *file, const void *first,
                                     const void *last) {
    size_t begin = (size_t)((const uint8_t *)first - file->bytes);
    size_t end = (size_t)((const uint8_t *)last - file->bytes);
    begin -= begin % GBTI_CACHE_ALIGNMENT;
    end += GBTI_CACHE_ALIGNMENT - end % GBTI_CACHE_ALIGNMENT;
    (void)madvise(file->bytes + begin, gbti_min(end, file->size) - begin, GBTI_UNNEEDED_ADVICE);
}

static void gbti_close_cache(const gbti_cache_file *file) {
    if (file->bytes) {
        munmap(file->bytes, file->size);
    }
    if (file->is_open) {
        close(file->descriptor);
    }
}

#else

static gbt_status gbti_open_cache(gbti_cache_file *file, const char *folder, size_t size,
                                  gbt_error *error) {
    (void)file;
    (void)folder;
    return gbti_fail(
        error, GBT_ERROR_UNSUPPORTED,
        "%zu bytes of bins pass the memory limit, and this build cannot map a cache file", size);
}

/* No file is ever open, so nothing reaches these. */
static gbt_status gbti_write_cache(const gbti_cache_file *file, size_t offset, const uint8_t *bytes,
                                   size_t count, gbt_error *error) {
    (void)file;
    (void)bytes;
    return gbti_open_cache(NULL, NULL, offset + count, error);
}

static gbt_status gbti_map_cache(gbti_cache_file *file, gbt_error *error) {
    return gbti_open_cache(file, NULL, file->size, error);
}

static void gbti_release_cache_pages(const gbti_cache_file *file, const void *first,
                                     const void *last) {
    (void)file;
    (void)first;
    (void)last;
}

static void gbti_close_cache(const gbti_cache_file *file) {
    (void)file;
}

#endif
