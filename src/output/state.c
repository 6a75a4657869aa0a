/* The state of an output file, and what it needs from the operating system. */

#include <errno.h>
#include <stdio.h>

#if defined(_WIN32)
#define GBTI_WINDOWS_FILES
#elif defined(__unix__) || defined(__APPLE__)
#define GBTI_POSIX_FILES
#endif

#define GBTI_PATH_BYTES 4096

typedef struct gbti_draft {
    FILE *stream;
    bool has_name;
    char name[GBTI_PATH_BYTES];
} gbti_draft;

/* The file that a path leads to. */
typedef struct gbti_destination {
    char path[GBTI_PATH_BYTES]; /* after symbolic links */
    bool exists, has_hard_links;
    FILE *device; /* open if it is not a regular file */
} gbti_destination;

struct gbt_output_file {
    gbti_heap heap;
    const char *path; /* as given, for messages */
    gbti_destination destination;
    char folder[GBTI_PATH_BYTES]; /* the destination's, with a separator at its end */
    gbti_draft draft;
    bool draft_is_beside; /* in that folder */
    bool must_copy;       /* since renaming would fail, or lose the owner or a link */
};

/* Each system defines these. A failure returns false or null, and sets errno. */
static bool gbti_find_destination(const char *path, gbti_destination *found);
static bool gbti_can_write(const char *path);
/* For reading and writing. The first fails with EEXIST if the name is taken. */
static FILE *gbti_create_file(const char *name, bool is_private);
static FILE *gbti_create_nameless_file(const char *folder, bool is_private);
static bool gbti_name_file(FILE *nameless, const char *name);
/* Copies the owner, the group and the access rights. */
static bool gbti_copy_permissions(const char *from, const gbti_draft *to);
static bool gbti_sync_file(FILE *stream);
static bool gbti_sync_folder(const char *folder);
static bool gbti_replace_file(const char *from, const char *to);

/* Writes `text` from `offset` on in a buffer of GBTI_PATH_BYTES. */
static bool gbti_put_path(char *path, size_t offset, const char *text) {
    size_t size = strlen(text) + 1;
    if (size > GBTI_PATH_BYTES - offset) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + offset, text, size);
    return true;
}

/* Returns the length of a path's folder with its last separator, or 0 for a bare name. */
static size_t gbti_folder_length(const char *path) {
#ifdef GBTI_WINDOWS_FILES
    const char *separators = "/\\:";
#else
    const char *separators = "/";
#endif
    size_t length = strlen(path);
    while (length > 0 && !strchr(separators, path[length - 1])) {
        length--;
    }
    return length;
}

static gbt_status gbti_fail_on_file(const char *verb, const char *path, int code,
                                    gbt_error *error) {
    const char *tail = gbti_path_tail(path);
    return gbti_fail(error, GBT_ERROR_IO, "cannot %s %s%s: %s", verb, tail == path ? "" : "...",
                     tail, strerror(code ? code : EIO));
}
