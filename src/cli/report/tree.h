/* The report's drawing of a tree. */
#ifndef CLI_TREE_H
#define CLI_TREE_H

#include "context.h"

/* Needs a model with trees. */
void cli_report_tree(const cli_page *page);

#endif
