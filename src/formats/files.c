/* Loading a model from a file, and saving one so that no failure can harm the file it replaces. */

#include <errno.h>
#include <stdio.h>

#define GBTI_FILE_BUFFER 65536
#define GBTI_MOST_UNFINISHED_FILES 1000
#define GBTI_MOST_LINKS 40
#define GBTI_LONGEST_LINK 4096

/* What ISO C leaves open: whether renaming replaces, and when data reaches the disk. */
#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

GBTI_EXTERN __declspec(dllimport) int __stdcall MoveFileExA(const char *, const char *,
                                                            unsigned long);

static FILE *gbti_create_file(const char *path, const char *replaced) {
    (void)replaced;
    int descriptor = _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
    return descriptor >= 0 ? _fdopen(descriptor, "wb") : NULL;
}

static bool gbti_replace_file(const char *from, const char *to) {
    const unsigned long replace_existing = 1;
    const unsigned long write_through = 8;
    errno = EACCES;
    return MoveFileExA(from, to, replace_existing | write_through) != 0;
}

#elif defined(__unix__) || defined(__APPLE__)
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define GBTI_HAS_LINKS
#ifndef __cplusplus
ssize_t readlink(const char *, char *, size_t); /* which a strict -std=c11 hides */
#endif

/* A private model stays private. A file system without permissions is no reason to fail. */
static FILE *gbti_create_file(const char *path, const char *replaced) {
    FILE *file = fopen(path, "wbx");
    struct stat old;
    if (file && stat(replaced, &old) == 0) {
        chmod(path, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    }
    return file;
}

/* A network disk may report that it is full only now. */
static bool gbti_replace_file(const char *from, const char *to) {
    int descriptor = open(from, O_RDONLY);
    bool stored = descriptor < 0 || fsync(descriptor) == 0 || errno == EINVAL;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return stored && rename(from, to) == 0;
}

#else

static FILE *gbti_create_file(const char *path, const char *replaced) {
    (void)replaced;
    return fopen(path, "wbx");
}

static bool gbti_replace_file(const char *from, const char *to) {
    return rename(from, to) == 0;
}

#endif

static gbt_status gbti_fail_on_file(const char *verb, const char *path, int code,
                                    gbt_error *error) {
    const char *tail = gbti_path_tail(path);
    return gbti_fail(error, GBT_ERROR_IO, "cannot %s %s%s: %s", verb, tail == path ? "" : "...",
                     tail, strerror(code));
}

#ifdef GBTI_HAS_LINKS
/* Changes `path` to that of the file at the end of its symbolic links, which need not exist yet. */
static gbt_status gbti_follow_links(const char **path, gbti_heap *heap, gbt_error *error) {
    /* The system goes first, since it refuses loops, and links that it does not trust. */
    struct stat found;
    bool exists = stat(*path, &found) == 0;
    if (!exists && errno != ENOENT) {
        return gbti_fail_on_file("write", *path, errno, error);
    }
    if (exists && !S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode)) {
        return gbti_fail(error, GBT_ERROR_IO, "cannot write %s: it is not a regular file",
                         gbti_path_tail(*path));
    }
    for (int links = 0; links < GBTI_MOST_LINKS; links++) {
        const char *slash = strrchr(*path, '/');
        size_t folder = slash ? (size_t)(slash + 1 - *path) : 0;
        char *next = NULL;
        GBTI_TRY(GBTI_TAKE(heap, next, folder + GBTI_LONGEST_LINK + 1, error));
        memcpy(next, *path, folder);
        if (readlink(*path, next + folder, GBTI_LONGEST_LINK) < 0) {
            gbti_free(heap, next);
            break;
        }
        *path = next[folder] == '/' ? next + folder : next;
    }
    return GBT_OK;
}
#endif

/* Reads to the end, since a pipe has no size to ask for. */
static gbt_status gbti_read_stream(FILE *file, const char *path, gbti_heap *heap, char **bytes,
                                   size_t *size, gbt_error *error) {
    size_t room = GBTI_TUNED(4096, 16);
    GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
    *size = fread(*bytes, 1, room, file);
    long length = 0;
    bool in_place = true;
    if (*size == room && ftell(file) >= 0 && fseek(file, 0, SEEK_END) == 0) {
        length = ftell(file);
        in_place = fseek(file, (long)*size, SEEK_SET) == 0;
    }
    while (in_place && *size == room) {
        room = length > 0 && (size_t)length >= room ? (size_t)length + 1 : 2 * room;
        GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
        *size += fread(*bytes + *size, 1, room - *size, file);
    }
    return in_place && !ferror(file) ? GBT_OK : gbti_fail_on_file("read", path, errno, error);
}

static gbt_status gbti_read_model_file(gbt_model *model, const char *path, gbt_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        return gbti_fail_on_file("open", path, errno, error);
    }
    char *bytes = NULL;
    size_t size = 0;
    gbt_status status = gbti_read_stream(file, path, &model->heap, &bytes, &size, error);
    fclose(file);
    GBTI_TRY(status);
    status = gbti_read_model(model, gbti_bytes_between(bytes, bytes + size), error);
    gbti_free(&model->heap, bytes);
    return status;
}

GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(allocator, error);
    if (model) {
        model = gbti_finish_loading(model, gbti_read_model_file(model, path, error), error);
    }
    if (!model && error && error->status != GBT_ERROR_IO && error->status != GBT_ERROR_MEMORY) {
        gbt_error cause = *error;
        const char *tail = gbti_path_tail(path);
        gbti_fail(error, cause.status, "%s%s: %s", tail == path ? "" : "...", tail, cause.message);
    }
    return model;
}

typedef struct gbti_output_file {
    FILE *file;
    int failure; /* the errno of the first call that failed */
} gbti_output_file;

static void gbti_note_failure(gbti_output_file *output, bool succeeded) {
    if (!succeeded && output->failure == 0) {
        output->failure = errno ? errno : EIO;
    }
}

static void gbti_drain_to_file(gbti_sink *sink) {
    gbti_output_file *output = (gbti_output_file *)sink->context;
    if (output->failure == 0) {
        gbti_note_failure(output, fwrite(sink->buffer, 1, sink->used, output->file) == sink->used);
    }
    sink->used = 0;
}

/* Beside `path`, since a rename cannot leave its file system, and under a name that is not taken by
 * another saver or by one that was killed. */
static FILE *gbti_create_unfinished(const char *path, char *name, size_t name_size) {
    size_t length = strlen(path);
    memcpy(name, path, length + 1);
    FILE *file = NULL;
    errno = EEXIST;
    for (int i = 0; !file && errno == EEXIST && i < GBTI_MOST_UNFINISHED_FILES; i++) {
        gbti_format(name + length, name_size - length, ".%d.tmp", i);
        file = gbti_create_file(name, path);
    }
    return file;
}

static gbt_status gbti_write_model_file(const gbt_model *model, gbt_model_format format,
                                        const char *path, gbti_heap *scratch, gbt_error *error) {
#ifdef GBTI_HAS_LINKS
    GBTI_TRY(gbti_follow_links(&path, scratch, error));
#endif
    size_t name_size = strlen(path) + sizeof ".999.tmp";
    char *buffer = NULL;
    GBTI_TRY(GBTI_RESERVE(scratch, buffer, GBTI_FILE_BUFFER + name_size, error));
    char *name = buffer + GBTI_FILE_BUFFER;
    gbti_output_file output = {gbti_create_unfinished(path, name, name_size), 0};
    if (!output.file) {
        return gbti_fail_on_file("write", path, errno, error);
    }
    gbti_emitter out;
    gbti_start_emitter(&out, scratch, error);
    out.sink.buffer = buffer;
    out.sink.capacity = GBTI_FILE_BUFFER;
    out.sink.drain = gbti_drain_to_file;
    out.sink.context = &output;
    gbt_status status = gbti_write_model(&out, model, format);
    gbti_drain_to_file(&out.sink);
    gbti_note_failure(&output, fclose(output.file) == 0);
    if (status == GBT_OK && output.failure == 0) {
        gbti_note_failure(&output, gbti_replace_file(name, path));
    }
    if (status == GBT_OK && output.failure != 0) {
        status = gbti_fail_on_file("write", path, output.failure, error);
    }
    if (status != GBT_OK) {
        remove(name);
    }
    return status;
}

GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error) {
    gbt_model_format format = GBT_MODEL_JSON;
    GBTI_TRY(gbt_model_format_of(path, &format, error));
    GBTI_TRY(gbti_require_loaded(model, error));
    gbti_heap scratch = gbti_heap_make(&model->heap.allocator);
    gbt_status status = gbti_write_model_file(model, format, path, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}
