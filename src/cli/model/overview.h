/* The summary of a model that `gbt inspect` and `gbt report` start with. */
#ifndef CLI_OVERVIEW_H
#define CLI_OVERVIEW_H

#include "text.h"
#include "gbt.h"

#define CLI_MAX_FACTS 16

/* One line of the summary, such as "trees" and "100 in 100 rounds". */
typedef struct cli_fact {
    const char *topic;
    cli_string value;
} cli_fact;

typedef struct cli_facts {
    cli_fact list[CLI_MAX_FACTS];
    size_t count;
} cli_facts;

cli_facts cli_model_facts(const gbt_model *model);

#endif
