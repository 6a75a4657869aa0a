/* Files that are replaced whole or not at all, as gbt_model_save writes them.
 *
 * The bytes go to a temporary file, the draft, which replaces the file only when it is committed.
 * The file keeps its permissions, owner and group, and links to it stay. A device, a pipe or a name
 * such as /dev/stdout has no draft, and gets the bytes as they are written. */

#ifndef GBT_NO_STDIO
#include <stdio.h>

/* Use it from one thread at a time. */
typedef struct gbt_output_file gbt_output_file;

/* A path that cannot be written is GBT_ERROR_IO. Free the result with gbt_output_file_free. */
GBT_API gbt_output_file *gbt_output_file_open(const char *path, const gbt_allocator *allocator,
                                              gbt_error *error);

/* Returns the binary stream to write to, or null after a commit. Do not close it. */
GBT_API FILE *gbt_output_file_stream(const gbt_output_file *file);

/* Returns the draft's path, for a signal handler to remove, or null if there is nothing to remove:
 * on Linux a draft usually has no name, and disappears however the process ends. */
GBT_API const char *gbt_output_file_draft(const gbt_output_file *file);

/* Replaces the file with the draft, and syncs the file and its folder to the disk. If that or an
 * earlier write to the stream fails, it returns GBT_ERROR_IO and the file is unchanged, unless the
 * message says otherwise. A file can be committed once.
 *
 * The draft is copied over a file that renaming cannot replace: one that is a mount point, has hard
 * links, is in a read-only folder or belongs to another user. Block signals during this call. */
GBT_API gbt_status gbt_output_file_commit(gbt_output_file *file, gbt_error *error);

/* Discards a draft that was not committed. Accepts null. */
GBT_API void gbt_output_file_free(gbt_output_file *file);
#endif
