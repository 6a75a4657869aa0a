/* What the commands of the gbt program share. They use the library's public API alone.
 *
 * A command is a file that defines one cli_command, and a row in the table in commands.c. A failure
 * ends the program where it is met, so no function here returns an error. */
#ifndef CLI_H
#define CLI_H

#include "gbt.h"

#include <stdbool.h>
#include <stdio.h>

#ifdef __GNUC__
#define CLI_PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define CLI_PRINTF_LIKE(text, first)
#endif

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* ---- messages.c: standard error, and the ways to end ---- */

enum {
    CLI_FAILED = 1,
    CLI_WRONG_CALL = 2
};

/* Each prints one line, in which no name can drive the terminal. */
CLI_PRINTF_LIKE(1, 2) void cli_note(const char *format, ...);
CLI_PRINTF_LIKE(1, 2) void cli_warn(const char *format, ...);
CLI_PRINTF_LIKE(2, 3) _Noreturn void cli_fail(int status, const char *format, ...);
/* Fails if `error` holds a failure. `subject`, such as a path, may be null. */
void cli_check(const gbt_error *error, const char *subject);
/* Drops notes from now on; warnings and errors still show. */
void cli_be_quiet(void);
bool cli_is_quiet(void);
/* Writes a name with its control codes as '?'. */
void cli_put_text(FILE *out, const char *text);
/* The bytes of the control code that `text` starts with: 0, 1 or 2. */
size_t cli_control_length(const char *text);
/* realloc, for at least one item. */
void *cli_resize(void *items, size_t count, size_t item_size);
/* A new string; free it. */
CLI_PRINTF_LIKE(1, 2) char *cli_format(const char *format, ...);
/* "s" unless `count` is 1. */
const char *cli_plural(size_t count);

/* ---- signals.c ---- */

/* Catches the signals that would end the program, unless they are ignored, as under nohup. */
void cli_catch_signals(void);
/* Between these a signal waits. They nest. */
void cli_hold_signals(void);
void cli_release_signals(void);
/* The file to remove before ending by a signal, or null. */
void cli_remove_on_signal(const char *path);
/* From now on a signal is only noted, and a closed pipe is a failed write. A second Ctrl-C still
 * ends the program, unless signals are held. */
void cli_stop_gently(void);
bool cli_is_interrupted(void);
/* Ending by the signal lets a shell script that runs us stop too. */
void cli_end_if_interrupted(void);

/* ---- arguments.c ---- */

/* A list of these ends with a null name. */
typedef struct cli_option {
    const char *name;  /* "--label", or a parameter that the command takes: "nthread" */
    const char *value; /* "COLUMN", or null for a switch */
    const char *help;
} cli_option;

typedef struct cli_setting {
    const char *name, *value;
    size_t line; /* in a file of parameters; else 0 */
} cli_setting;

#define CLI_MOST_OPTION_LISTS 5

typedef struct cli_args {
    const char **operands; /* then null, up to one more than the command may have */
    cli_setting *options;  /* in the order given; a switch has the value "" */
    size_t option_count;
    cli_setting *params; /* name=value */
    size_t param_count;
    char *file_text; /* what the parameters from a file point into */
} cli_args;

typedef struct cli_command {
    const char *name;
    const char *operands;                 /* as help shows them: "MODEL [DATA]" */
    size_t least_operands, most_operands; /* SIZE_MAX for any number */
    const char *summary;
    const cli_option *options[CLI_MOST_OPTION_LISTS];
    bool takes_params; /* all of them, and not only those among its options */
    void (*run)(const cli_args *args);
} cli_command;

bool cli_is_param(const cli_option *option);
/* Splits the words after the command's name, and keeps pointers into them. */
cli_args cli_parse_args(const cli_command *command, char **words);
void cli_free_args(cli_args *args);
/* The last value given for an option, or null. */
const char *cli_value(const cli_args *args, const char *option);
/* Each of its values in turn, and then null. `place` starts at 0. */
const char *cli_next_value(const cli_args *args, const char *option, size_t *place);
/* Such as 500M or 2G, in powers of 1024; 0 if the option was not given. */
size_t cli_bytes(const cli_args *args, const char *option);
size_t cli_count(const cli_args *args, const char *option, size_t fallback);
/* The value's place in `choices`, which end with null; 0 if the option was not given. */
size_t cli_choice(const cli_args *args, const char *option, const char *const *choices);

/* ---- ranks.c ---- */

/* A command that several ranks can run starts and ends with these. */
void cli_join_ranks(void);
void cli_leave_ranks(void);
/* Its size is 0 unless there are several. */
gbt_collective cli_ranks(void);
/* Before a failure's message: when all ranks fail alike, rank 0 says so and ends the others. */
void cli_let_first_rank_speak(void);
void cli_abort_ranks(int status);

/* Bytes that grow. It starts zeroed; free `bytes`. */
typedef struct cli_buffer {
    char *bytes;
    size_t size, capacity;
} cli_buffer;

void cli_extend(cli_buffer *buffer, const void *items, size_t size);
/* Every rank must make these calls. A buffer becomes all the ranks' buffers, end to end. */
void cli_gather(cli_buffer *buffer);
bool cli_on_any_rank(bool here);
bool cli_differs_among_ranks(const void *bytes, size_t size);

/* ---- parameter_file.c ---- */

/* Puts the file's parameters before those that `args` has. */
void cli_read_parameter_file(cli_args *args, const char *path);
/* The same for a file that is in `file_text` already. */
void cli_parse_parameter_file(cli_args *args, const char *path);

/* ---- training.c ---- */

extern const cli_option cli_training_options[];

/* The defaults, or what `model` was trained with if it is not null, with the command's parameters
 * applied. It borrows from both. */
gbt_params cli_params(const cli_args *args, const gbt_model *model);
void cli_check_label_upper(const cli_args *args, const gbt_params *params);
bool cli_was_given(const cli_args *args, const char *param);
/* One for each column, or null without --feature-weight. Free them. */
float *cli_feature_weights(const cli_args *args, const gbt_table_contents *contents);
/* cli_make_data for the first operand's table, with any feature weights. */
gbt_data *cli_training_data(const cli_args *args, gbt_table_contents contents);
/* Text labels mean classification: gives `params` the objective for them, unless one was chosen. */
void cli_fit_objective(const cli_args *args, const gbt_table_contents *contents,
                       gbt_params *params);

/* ---- input.c ---- */

typedef struct cli_input cli_input;

typedef struct cli_fingerprint {
    uint64_t size, hash;
} cli_fingerprint;

/* A path as messages show it. */
const char *cli_path_name(const char *path);
/* Standard input for "-". */
cli_input *cli_open_input(const char *path);
/* For gbt_byte_stream, with the input as `user`. */
ptrdiff_t cli_read_input(void *user, void *buffer, size_t size);
/* Reads any rest first, to find damage and changes there too. */
void cli_close_input(cli_input *input);
/* Every reading of such a file must give the bytes of the first. A file is known by the address of
 * its path, and none may be open during this call. */
void cli_watch_inputs(char *const *paths, size_t count);
/* Of a watched file that has been read. */
cli_fingerprint cli_fingerprint_of(const char *path);
/* Skips the rest of a watched file, and fails if it has changed. */
void cli_check_input_unchanged(cli_input *input);

/* ---- tables.c ---- */

extern const cli_option cli_column_options[]; /* which column is what */
extern const cli_option cli_file_options[];   /* how a file is written */

/* Reads `path` under `options` and the options of those two lists. */
gbt_table *cli_load_table(const cli_args *args, const char *path, gbt_table_options options);
/* The same batch by batch, by the columns of `options.model` or `options.like`. */
typedef struct cli_file cli_file;
cli_file *cli_open_file(const cli_args *args, const char *path, gbt_table_options options);
/* Returns false after the last batch. Each is good until the next call, and may have no rows. */
bool cli_read_batch(cli_file *file, gbt_table_contents *batch);
void cli_close_file(cli_file *file);
/* In a file without names, the first column from `position` on that no option sets aside. */
size_t cli_next_feature_position(const cli_args *args, const gbt_table_contents *contents,
                                 size_t position);
/* Of one of a table's values, which are floats or doubles. */
size_t cli_value_size(gbt_matrix x);
/* Some rows of a table's matrix, which is dense or CSR. */
gbt_matrix cli_rows_of(gbt_matrix x, size_t first, size_t count);
/* Fails for a table without rows, unless it is a rank's share. */
gbt_data *cli_make_data(const gbt_table_contents *contents, const char *path);
gbt_model *cli_load_model(const char *path);
bool cli_is_checkpoint(const gbt_model *model);

/* ---- categories.c ---- */

extern const cli_option cli_model_options[]; /* for every command that reads a model */

/* cli_load_model, with the lists that --categories gives. */
gbt_model *cli_read_model(const cli_args *args, const char *path);

/* ---- summary.c ---- */

/* Notes what was understood of a training file, and warns of columns that look mistaken. */
void cli_describe_table(const cli_args *args, gbt_table_contents contents, const char *path);
void cli_add_losses(gbt_table_contents *total, const gbt_table_contents *part);
/* Warns of the rows and cells that were not taken as they stood. */
void cli_warn_of_losses(const gbt_table_contents *contents, const char *path);
/* For a binary model. Spelling picked that class, so the user may have the other in mind. */
void cli_note_positive_class(const gbt_model *model);

/* ---- paths.c ---- */

/* With the rank's number in place of {rank}; free it. */
char *cli_path_for_rank(const char *pattern, int rank);
/* What follows the last slash. */
const char *cli_file_name(const char *path);
/* The file need not exist yet. */
bool cli_is_same_file(const char *a, const char *b);
/* Standard output, a pipe or a device. */
bool cli_is_stream(const char *path);
/* Fails now, rather than after long work, if `path` cannot be written or is one of the inputs.
 * Null means standard output. */
void cli_check_output_path(const cli_args *args, const char *path);
/* The same for a path that is not null, and that its extension names a format of models. */
void cli_check_model_path(const cli_args *args, const char *path);

/* ---- output.c ---- */

/* Standard output for null or "-". A file takes its name only when it is closed. */
FILE *cli_open_output(const char *path);
void cli_close_output(FILE *out);
/* Discards a file that is half written. */
void cli_abandon_output(void);
/* Returns false after a failure, which leaves the caller free to save the model elsewhere. */
bool cli_save_model(const gbt_model *model, const char *path, gbt_error *error);
/* A CSV field that no spreadsheet takes for a formula. */
void cli_put_csv_text(FILE *out, const char *text);
void cli_put_float(FILE *out, float value);

/* ---- progress.c ---- */

/* A bar on a terminal, and a line for each round elsewhere. */
typedef struct cli_progress {
    bool on_terminal;
    double started, drawn; /* seconds */
} cli_progress;

double cli_seconds_now(void);
cli_progress cli_progress_start(void);
void cli_progress_show(cli_progress *display, const gbt_progress *progress);
void cli_progress_end(const cli_progress *display, const gbt_progress *progress);

/* ---- eval.c ---- */

/* By the last metric of the model's training, which early stopping watches, or else by its
 * objective's own. */
gbt_evaluation cli_main_score(const gbt_model *model, const gbt_data *data);

/* ---- convert.c ---- */

extern const cli_option cli_change_options[]; /* which rounds and attributes to keep */

/* What --rounds asks for, as an end_round. Without it, notes a best_iteration that goes unused. */
size_t cli_end_round(const cli_args *args, const gbt_model *model);
/* The first operand, changed as those options say; with `strip`, only what predicting needs. */
gbt_model *cli_load_changed_model(const cli_args *args, bool strip);

/* ---- commands.c ---- */

extern const cli_command cli_train, cli_predict, cli_eval, cli_cv, cli_list_params;
extern const cli_command cli_inspect, cli_dump, cli_report, cli_convert, cli_embed;
extern const cli_command *const cli_commands[]; /* then null */

/* ---- params.c ---- */

/* What a parameter does and takes, in sentences. */
void cli_explain_param(const gbt_param_info *param, char *text, size_t size);

/* ---- help.c ---- */

extern const char cli_examples[], cli_table_note[]; /* lines of text */

/* "DATA... [OPTION ...] [name=value ...]" */
void cli_print_synopsis(FILE *out, const cli_command *command);
void cli_print_commands(FILE *out);
void cli_print_usage(FILE *out, const cli_command *command);
void cli_print_version(void);

#endif
