/* The gbt program: finds the command and runs it. */
#define _POSIX_C_SOURCE 200809L
#include "commands/help.h"
#include "commands/list.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/parameter_file.h"
#include "common/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const cli_command *find_command(const char *name) {
    for (size_t i = 0; cli_commands[i]; i++) {
        if (strcmp(cli_commands[i]->name, name) == 0) {
            return cli_commands[i];
        }
    }
    cli_fail(CLI_USAGE_ERROR, "\"%s\" is not a command; `gbt help` lists them", name);
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void add_parameter_file(cli_args *args) {
    size_t cursor = 0;
    const char *file = cli_next_option_value(args, "--params", &cursor);
    if (cli_next_option_value(args, "--params", &cursor)) {
        cli_fail(CLI_USAGE_ERROR, "--params can be given only once");
    }
    if (file) {
        cli_read_parameter_file(args, file);
    }
}

static void run_command(const cli_command *command, char **arguments) {
    for (char **argument = arguments; *argument; argument++) {
        if (asks_for_help(*argument)) {
            cli_print_usage(stdout, command);
            return;
        }
    }
    cli_args args = cli_parse_args(command, arguments);
    add_parameter_file(&args);
    command->run(&args);
    cli_free_args(&args);
}

/* A file that reused a closed descriptor's number would receive the messages. /dev/null is opened
 * in the opposite direction, so that using the descriptor still fails. */
static void occupy_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            (void)open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

int main(int argc, char **argv) {
    occupy_standard_descriptors();
    /* Messages are written one character at a time. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    cli_catch_signals();
    if (argc < 2) {
        cli_print_commands(stderr);
        return CLI_USAGE_ERROR;
    }
    if (strcmp(argv[1], "--version") == 0) {
        cli_print_version();
    } else if (strcmp(argv[1], "help") != 0 && !asks_for_help(argv[1])) {
        run_command(find_command(argv[1]), argv + 2);
    } else if (argc > 2) {
        cli_print_usage(stdout, find_command(argv[2]));
    } else {
        cli_print_commands(stdout);
    }
    cli_close_output(stdout);
    return 0;
}
