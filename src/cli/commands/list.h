/* The commands. To add one, define a cli_command in a file of this folder and list it in list.c. */
#ifndef CLI_LIST_H
#define CLI_LIST_H

#include "../common/arguments.h"

extern const cli_command *const cli_commands[]; /* ends with null */

#endif
