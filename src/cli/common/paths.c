/* Which files a command reads, and whether a path is safe to write. */
#define _POSIX_C_SOURCE 200809L
#include "paths.h"

#include "arguments.h"
#include "macros.h"
#include "memory.h"
#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The options that name input files. --from is left out, since continued training may replace the
 * model that it starts from. */
static const char *const input_options[] = {"--valid", "--params"};

char *cli_path_for_rank(const char *pattern, int rank) {
    static const char placeholder[] = "{rank}";
    char number[16];
    snprintf(number, sizeof number, "%d", rank);
    cli_buffer path = {0};
    for (const char *found = NULL; (found = strstr(pattern, placeholder));) {
        cli_buffer_append(&path, pattern, (size_t)(found - pattern));
        cli_buffer_append(&path, number, strlen(number));
        pattern = found + strlen(placeholder);
    }
    cli_buffer_append(&path, pattern, strlen(pattern) + 1);
    return path.bytes;
}

const char *cli_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "-" stands for the `standard` descriptor. */
static bool stat_file(const char *path, int standard, struct stat *file) {
    return (strcmp(path, "-") == 0 ? fstat(standard, file) : stat(path, file)) == 0;
}

static bool stat_folder_of(const char *path, struct stat *folder) {
    char *name = cli_format("%.*s.", (int)(cli_file_name(path) - path), path);
    bool found = stat(name, folder) == 0;
    free(name);
    return found;
}

static bool are_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool cli_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0) {
        return are_same(&first, &second);
    }
    return strcmp(cli_file_name(a), cli_file_name(b)) == 0 && stat_folder_of(a, &first) &&
           stat_folder_of(b, &second) && are_same(&first, &second);
}

bool cli_is_stream(const char *path) {
    struct stat file;
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

static bool is_file(const char *path, const struct stat *output) {
    struct stat file;
    return stat_file(path, STDIN_FILENO, &file) && are_same(&file, output);
}

/* The library reads side files such as PATH.query, also with .gz removed from PATH. */
static bool is_side_file(const char *path, const struct stat *output) {
    static const char *const endings[] = {".query", ".group", ".weight", ".init", ".base_margin"};
    const char *dot = strrchr(path, '.');
    int stem = (int)(dot && strcmp(dot, ".gz") == 0 ? (size_t)(dot - path) : strlen(path));
    bool found = false;
    for (size_t i = 0; i < CLI_COUNT_OF(endings); i++) {
        char *after_path = cli_format("%s%s", path, endings[i]);
        char *after_stem = cli_format("%.*s%s", stem, path, endings[i]);
        found = found || is_file(after_path, output) || is_file(after_stem, output);
        free(after_path);
        free(after_stem);
    }
    return found;
}

/* Whether the input `pattern` makes any rank read `output`. */
static bool reads_file(const char *pattern, const struct stat *output) {
    bool found = false;
    for (int rank = 0; !found && (rank == 0 || rank < cli_ranks().size); rank++) {
        char *path = cli_path_for_rank(pattern, rank);
        found = is_file(path, output) || is_side_file(path, output);
        free(path);
    }
    return found;
}

static bool is_among_inputs(const cli_args *args, const struct stat *output) {
    bool found = false;
    for (size_t i = 0; args->operands[i]; i++) {
        found = found || reads_file(args->operands[i], output);
    }
    for (size_t i = 0; i < CLI_COUNT_OF(input_options); i++) {
        const char *path = NULL;
        for (size_t cursor = 0; (path = cli_next_option_value(args, input_options[i], &cursor));) {
            found = found || reads_file(path, output);
        }
    }
    const char *list = NULL;
    for (size_t cursor = 0; (list = cli_next_option_value(args, "--categories", &cursor));) {
        found = found || (strstr(list, "=@") && reads_file(strstr(list, "=@") + 2, output));
    }
    return found;
}

bool cli_is_input(const cli_args *args, const char *path) {
    struct stat file;
    return stat_file(path, STDOUT_FILENO, &file) && S_ISREG(file.st_mode) &&
           is_among_inputs(args, &file);
}

const char *cli_path_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}
