/* Writes a file atomically: the bytes go to a temporary file, the draft, which is then renamed or
 * copied over the destination. */

#define GBTI_MAX_DRAFT_NAMES 10000

/* Creates the draft under a free name in `folder`, or gives that name to a nameless one. The name
 * is short, since the file's own may be as long as the system allows. */
static bool gbti_name_draft(gbti_draft *draft, const char *folder, bool is_private) {
    size_t length = strlen(folder);
    const char *separator = gbti_folder_length(folder) == length ? "" : "/";
    errno = EEXIST;
    for (int i = 0; !draft->has_name && errno == EEXIST && i < GBTI_MAX_DRAFT_NAMES; i++) {
        char name[32];
        gbti_format(name, sizeof name, "%s.gbt-%d.tmp", separator, i);
        if (!gbti_put_path(draft->name, 0, folder) || !gbti_put_path(draft->name, length, name)) {
            return false;
        }
        if (draft->stream) {
            draft->has_name = gbti_name_file(draft->stream, draft->name);
        } else {
            draft->stream = gbti_create_file(draft->name, is_private);
            draft->has_name = draft->stream != NULL;
        }
    }
    return draft->has_name;
}

static bool gbti_create_draft(gbti_draft *draft, const char *folder, bool is_private) {
    draft->stream = gbti_create_nameless_file(folder, is_private);
    return draft->stream || gbti_name_draft(draft, folder, is_private);
}

/* Calls `attempt`, one of the two functions above, for each temporary folder until it succeeds. A
 * container may have a read-only root, and nothing writable but its shared memory. */
static bool gbti_try_temporary_folders(bool (*attempt)(gbti_draft *, const char *, bool),
                                       gbti_draft *draft) {
    const char *folders[] = {getenv("TMPDIR"), getenv("TEMP"), "/var/tmp", "/tmp", "/dev/shm"};
    for (size_t i = 0; i < GBTI_COUNT_OF(folders); i++) {
        if (folders[i] && folders[i][0] && attempt(draft, folders[i], true)) {
            return true;
        }
    }
    return false;
}

/* Ignores errors, so it is for a stream that has been synced or is discarded. Preserves errno. */
static void gbti_close_stream(FILE **stream) {
    int cause = errno;
    if (*stream) {
        fclose(*stream);
        *stream = NULL;
    }
    errno = cause;
}

static void gbti_discard_draft(gbti_draft *draft) {
    gbti_close_stream(&draft->stream);
    if (draft->has_name) {
        remove(draft->name);
        draft->has_name = false;
    }
}

/* Whether the error comes from the folder or a mount, so that writing in place may still work. */
static bool gbti_is_forbidden(int code) {
    return code == EACCES || code == EPERM || code == EROFS || code == EBUSY || code == EXDEV;
}

static bool gbti_prepare_output(gbt_output_file *file) {
    const gbti_destination *destination = &file->destination;
    errno = ENOENT;
    if (!file->path[0] || !gbti_find_destination(file->path, &file->destination)) {
        return false;
    }
    if (destination->device) {
        return true;
    }
    size_t length = gbti_folder_length(destination->path);
    memcpy(file->folder, length > 0 ? destination->path : "./", length > 0 ? length : 2);
    file->draft_is_beside = gbti_create_draft(&file->draft, file->folder, destination->exists);
    if (!destination->exists) {
        return file->draft_is_beside;
    }
    if (!file->draft_is_beside && !(gbti_is_forbidden(errno) &&
                                    gbti_try_temporary_folders(gbti_create_draft, &file->draft))) {
        return false;
    }
    file->must_copy = !file->draft_is_beside ||
                      !gbti_copy_permissions(destination->path, &file->draft) ||
                      destination->has_hard_links;
    /* Renaming replaces a file without write permission, but not a read-only mount. */
    return gbti_can_write(destination->path) || (!file->must_copy && errno == EACCES);
}

GBT_API gbt_output_file *gbt_output_file_open(const char *path, const gbt_allocator *allocator,
                                              gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    gbt_output_file *file = (gbt_output_file *)gbti_new_object(allocator, sizeof *file, error);
    if (!file) {
        return NULL;
    }
    file->path = path;
    gbt_status status = GBTI_DUPLICATE(&file->heap, file->path, strlen(path) + 1, error);
    if (status == GBT_OK && !gbti_prepare_output(file)) {
        status = gbti_fail_on_file("write", path, errno, error);
    }
    if (status != GBT_OK) {
        gbt_output_file_free(file);
        return NULL;
    }
    return file;
}

GBT_API FILE *gbt_output_file_stream(const gbt_output_file *file) {
    if (!file) {
        return NULL;
    }
    return file->destination.device ? file->destination.device : file->draft.stream;
}

GBT_API const char *gbt_output_file_draft(const gbt_output_file *file) {
    return file && file->draft.has_name ? file->draft.name : NULL;
}

static bool gbti_flush_stream(FILE *stream) {
    return fflush(stream) == 0 && !ferror(stream);
}

/* Copies all of `from`, from its start. */
static bool gbti_copy_stream(FILE *from, FILE *to) {
    char bytes[4096];
    bool ok = fseek(from, 0, SEEK_SET) == 0;
    for (size_t count = sizeof bytes; ok && count == sizeof bytes;) {
        count = fread(bytes, 1, sizeof bytes, from);
        ok = !ferror(from) && fwrite(bytes, 1, count, to) == count;
    }
    return ok && gbti_flush_stream(to);
}

/* Sets `emptied` once the old content is gone. */
static bool gbti_overwrite(const char *path, FILE *content, bool *emptied) {
    FILE *stream = fopen(path, "wb");
    *emptied = stream != NULL;
    bool written = stream && gbti_copy_stream(content, stream) && gbti_sync_file(stream);
    gbti_close_stream(&stream);
    return written;
}

/* A file that may be written but not read gets no backup. */
static bool gbti_back_up(const gbt_output_file *file, gbti_draft *backup) {
    FILE *old = fopen(file->destination.path, "rb");
    if (!old) {
        return errno == EACCES;
    }
    bool created = gbti_create_draft(backup, file->folder, true) ||
                   gbti_try_temporary_folders(gbti_create_draft, backup);
    bool copied = created && gbti_copy_stream(old, backup->stream);
    gbti_close_stream(&old);
    return copied;
}

/* The file is damaged, so the draft is the only complete copy and must outlive the commit. */
static void gbti_keep_draft(gbti_draft *draft, gbt_error *error) {
    bool kept = draft->has_name || gbti_try_temporary_folders(gbti_name_draft, draft);
    draft->has_name = false;
    if (!error) {
        return;
    }
    gbti_append_message(error, "; its old content is lost");
    if (kept) {
        gbti_append_message(error, ", and the new is in ");
        gbti_append_message(error, gbti_path_tail(draft->name));
    }
}

/* After a failure the old content is written back, which needs no more space than it had. */
static gbt_status gbti_copy_draft(gbt_output_file *file, gbt_error *error) {
    const char *path = file->destination.path;
    gbti_draft backup = {NULL, false, ""};
    bool emptied = false;
    gbt_status status = GBT_OK;
    if (!gbti_back_up(file, &backup) || !gbti_overwrite(path, file->draft.stream, &emptied)) {
        status = gbti_fail_on_file("write", file->path, errno, error);
        bool intact = !emptied || (backup.stream && gbti_overwrite(path, backup.stream, &emptied));
        if (!intact) {
            gbti_keep_draft(&file->draft, error);
        }
    }
    gbti_discard_draft(&backup);
    return status;
}

static gbt_status gbti_rename_draft(gbt_output_file *file, gbt_error *error) {
    gbti_draft *draft = &file->draft;
    gbti_close_stream(&draft->stream);
    if (gbti_replace_file(draft->name, file->destination.path)) {
        draft->has_name = false;
        return gbti_sync_folder(file->folder)
                   ? GBT_OK
                   : gbti_fail_on_file("sync the folder after writing", file->path, errno, error);
    }
    if (file->destination.exists && gbti_is_forbidden(errno)) {
        draft->stream = fopen(draft->name, "rb");
    }
    return draft->stream ? gbti_copy_draft(file, error)
                         : gbti_fail_on_file("write", file->path, errno, error);
}

/* A draft that will be copied gets a name too, so that a crash during the copy leaves it whole. */
static gbt_status gbti_commit_draft(gbt_output_file *file, gbt_error *error) {
    gbti_draft *draft = &file->draft;
    if (!gbti_flush_stream(draft->stream) || !gbti_sync_file(draft->stream) ||
        (file->draft_is_beside && !gbti_name_draft(draft, file->folder, true))) {
        return gbti_fail_on_file("write", file->path, errno, error);
    }
    return file->must_copy ? gbti_copy_draft(file, error) : gbti_rename_draft(file, error);
}

GBT_API gbt_status gbt_output_file_commit(gbt_output_file *file, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(file, "the output file", error));
    FILE *stream = gbt_output_file_stream(file);
    if (!stream) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the output file has been committed already");
    }
    gbt_status status = GBT_OK;
    if (!file->destination.device) {
        status = gbti_commit_draft(file, error);
    } else if (!gbti_flush_stream(stream)) {
        status = gbti_fail_on_file("write", file->path, errno, error);
    }
    gbti_close_stream(&file->destination.device);
    gbti_discard_draft(&file->draft);
    return status;
}

GBT_API void gbt_output_file_free(gbt_output_file *file) {
    if (file) {
        gbti_close_stream(&file->destination.device);
        gbti_discard_draft(&file->draft);
        gbti_heap_destroy(&file->heap);
    }
}
