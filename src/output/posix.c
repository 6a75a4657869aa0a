/* Output files on POSIX systems. */

#ifdef GBTI_POSIX_FILES
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

/* A strict -std=c11 hides these. */
#ifndef __cplusplus
ssize_t readlink(const char *, char *, size_t);
int linkat(int, const char *, int, const char *, int);
int fchmod(int, mode_t);
int fchown(int, uid_t, gid_t);
FILE *fdopen(int, const char *);
int(fileno)(FILE *);
#endif

#if defined(__linux__) && defined(O_TMPFILE)
#define GBTI_NAMELESS_FLAG O_TMPFILE
#elif defined(__linux__) && defined(__O_TMPFILE)
#define GBTI_NAMELESS_FLAG __O_TMPFILE
#endif

#define GBTI_MAX_LINKS 40

/* Takes ownership of the descriptor. Returns null if it is negative. */
static FILE *gbti_stream_of(int descriptor, const char *mode) {
    if (descriptor < 0) {
        return NULL;
    }
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    FILE *stream = fdopen(descriptor, mode);
    if (!stream) {
        int cause = errno;
        close(descriptor);
        errno = cause;
    }
    return stream;
}

/* Returns the descriptor that a path such as /dev/fd/3 names, or -1. */
static int gbti_descriptor_named(const char *path) {
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < GBTI_COUNT_OF(standard); i++) {
        if (strcmp(path, standard[i]) == 0) {
            return (int)i;
        }
    }
    size_t length = gbti_folder_length(path);
    size_t digits = strspn(path + length, "0123456789");
    bool is_number = digits > 0 && digits < 9 && !path[length + digits];
    for (size_t i = 0; is_number && i < GBTI_COUNT_OF(folders); i++) {
        if (strlen(folders[i]) == length && strncmp(path, folders[i], length) == 0) {
            return (int)strtol(path + length, NULL, 10);
        }
    }
    return -1;
}

/* The file at the end of the links need not exist yet. */
static bool gbti_follow_links(char *path) {
    char target[GBTI_PATH_BYTES];
    for (int links = 0; links < GBTI_MAX_LINKS && gbti_descriptor_named(path) < 0; links++) {
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0) {
            break;
        }
        target[length] = '\0';
        if (!gbti_put_path(path, target[0] == '/' ? 0 : gbti_folder_length(path), target)) {
            return false;
        }
    }
    return true;
}

static bool gbti_find_destination(const char *path, gbti_destination *found) {
    /* stat comes first, since the kernel refuses link loops and links that it does not trust. */
    struct stat file;
    found->exists = stat(path, &file) == 0;
    if ((!found->exists && errno != ENOENT) || !gbti_put_path(found->path, 0, path) ||
        !gbti_follow_links(found->path)) {
        return false;
    }
    /* Sharing the descriptor keeps its position, so that `>> log` appends. */
    int descriptor = gbti_descriptor_named(found->path);
    if (descriptor >= 0 || (found->exists && !S_ISREG(file.st_mode))) {
        descriptor = descriptor >= 0 ? dup(descriptor) : open(path, O_WRONLY | O_NOCTTY);
        found->device = gbti_stream_of(descriptor, "wb");
        return found->device != NULL;
    }
    found->has_hard_links = found->exists && file.st_nlink > 1;
    return true;
}

static bool gbti_can_write(const char *path) {
    return access(path, W_OK) == 0;
}

static FILE *gbti_open_new_file(const char *path, int flags, bool is_private) {
    return gbti_stream_of(open(path, O_RDWR | flags, is_private ? 0600 : 0666), "w+b");
}

static FILE *gbti_create_file(const char *name, bool is_private) {
    return gbti_open_new_file(name, O_CREAT | O_EXCL, is_private);
}

#ifdef GBTI_NAMELESS_FLAG
/* Only /proc can give such a file a name later. */
static FILE *gbti_create_nameless_file(const char *folder, bool is_private) {
    bool can_name = access("/proc/self/fd", X_OK) == 0;
    return can_name ? gbti_open_new_file(folder, GBTI_NAMELESS_FLAG, is_private) : NULL;
}

static bool gbti_name_file(FILE *nameless, const char *name) {
    const int working_folder = -100; /* AT_FDCWD and AT_SYMLINK_FOLLOW, which strict C hides */
    const int follow_link = 0x400;
    char link[32];
    gbti_format(link, sizeof link, "/proc/self/fd/%d", fileno(nameless));
    return linkat(working_folder, link, working_folder, name, follow_link) == 0;
}
#endif

/* With an access control list, the mode's group bits are a mask, and alone would grant too much. */
static bool gbti_copy_access_list(const char *from, int descriptor) {
#ifdef __linux__
    const char *name = "system.posix_acl_access";
    char list[4096];
    ssize_t size = getxattr(from, name, list, sizeof list);
    if (size >= 0) {
        return fsetxattr(descriptor, name, list, (size_t)size, 0) == 0;
    }
    if (errno == ERANGE) {
        return false;
    }
    fremovexattr(descriptor, name); /* one inherited from the folder */
#else
    (void)from;
    (void)descriptor;
#endif
    return true;
}

static bool gbti_copy_permissions(const char *from, const gbti_draft *to) {
    int descriptor = fileno(to->stream);
    struct stat old, draft;
    if (stat(from, &old) != 0 || fstat(descriptor, &draft) != 0) {
        return false;
    }
    bool same_owner = old.st_uid == draft.st_uid && old.st_gid == draft.st_gid;
    return (same_owner || fchown(descriptor, old.st_uid, old.st_gid) == 0) &&
           gbti_copy_access_list(from, descriptor) &&
           (old.st_mode == draft.st_mode || fchmod(descriptor, old.st_mode & 07777) == 0);
}

/* Some file systems cannot sync. A network disk may report that it is full only now. */
static bool gbti_sync_descriptor(int descriptor) {
#ifdef F_FULLFSYNC /* macOS's fsync stops at the drive's cache */
    if (fcntl(descriptor, F_FULLFSYNC) == 0) {
        return true;
    }
#endif
    return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

static bool gbti_sync_file(FILE *stream) {
    return gbti_sync_descriptor(fileno(stream));
}

/* A folder that may be written but not read cannot be synced. */
static bool gbti_sync_folder(const char *folder) {
    int descriptor = open(folder, O_RDONLY);
    if (descriptor < 0) {
        return errno == EACCES;
    }
    bool synced = gbti_sync_descriptor(descriptor);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return synced;
}
#endif /* GBTI_POSIX_FILES */
