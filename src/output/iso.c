/* The ISO C versions of the file operations, used where the system has nothing better. */

#ifndef GBTI_WINDOWS_FILES
static bool gbti_replace_file(const char *from, const char *to) {
    return rename(from, to) == 0;
}
#endif

#ifndef GBTI_NAMELESS_FLAG
static FILE *gbti_create_nameless_file(const char *folder, bool is_private) {
    (void)folder;
    (void)is_private;
    return NULL;
}

static bool gbti_name_file(FILE *nameless, const char *name) {
    (void)nameless;
    (void)name;
    return false;
}
#endif

#if !defined(GBTI_WINDOWS_FILES) && !defined(GBTI_POSIX_FILES)
static bool gbti_find_destination(const char *path, gbti_destination *found) {
    return gbti_put_path(found->path, 0, path);
}

static bool gbti_can_write(const char *path) {
    (void)path;
    return true;
}

static FILE *gbti_create_file(const char *name, bool is_private) {
    (void)is_private;
    return fopen(name, "w+bx");
}

static bool gbti_copy_permissions(const char *from, const gbti_draft *to) {
    (void)from;
    (void)to;
    return true;
}

static bool gbti_sync_file(FILE *stream) {
    (void)stream;
    return true;
}

static bool gbti_sync_folder(const char *folder) {
    (void)folder;
    return true;
}
#endif
