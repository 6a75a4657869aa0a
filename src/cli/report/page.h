/* The page that `gbt report` writes. It fetches nothing and runs no script. */
#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include "../model/importance.h"
#include "context.h"

void cli_write_page(const cli_page *page, const char *title, const cli_importances *importances);

#endif
