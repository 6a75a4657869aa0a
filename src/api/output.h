/* Files that are written all or nothing, as gbt_model_save writes them.
 *
 * The bytes go to a draft, which replaces the file only when it is committed. The file keeps its
 * permissions, owner and group, and links to it stay. A device, a pipe or a name such as
 * /dev/stdout has no draft, and gets the bytes as they are written. */

#ifndef GBT_NO_STDIO
#include <stdio.h>

/* Use it from one thread at a time. */
typedef struct gbt_output_file gbt_output_file;

/* A path that cannot be written is GBT_ERROR_IO. Free the result with gbt_output_file_free. */
GBT_API gbt_output_file *gbt_output_file_open(const char *path, const gbt_allocator *allocator,
                                              gbt_error *error);

/* The binary stream to write to, which you must not close. Null after a commit. */
GBT_API FILE *gbt_output_file_stream(const gbt_output_file *file);

/* The draft's path, for a signal handler to remove. Null if there is nothing to remove: on Linux a
 * draft mostly has no name, and vanishes however the process ends. */
GBT_API const char *gbt_output_file_draft(const gbt_output_file *file);

/* Puts the draft in the file's place, and syncs the file and its folder to the disk. If that or an
 * earlier write to the stream fails, it is GBT_ERROR_IO and the file stays as it was, unless the
 * message says otherwise. A file can be committed once.
 *
 * Where renaming cannot do it, the draft is copied over the file: one that is a mount point, has
 * hard links, lies in a read-only folder or belongs to another user. Hold back signals meanwhile.
 */
GBT_API gbt_status gbt_output_file_commit(gbt_output_file *file, gbt_error *error);

/* Discards a draft that was not committed. Does nothing to null. */
GBT_API void gbt_output_file_free(gbt_output_file *file);
#endif
