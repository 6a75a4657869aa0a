/* Descriptions of parameters, for `gbt params` and the manual page. */
#ifndef CLI_PARAMS_H
#define CLI_PARAMS_H

#include "../model/params.h"
#include "gbt.h"

/* Writes what a parameter does and which values it takes. */
void cli_explain_param(const gbt_param_info *param, char *text, size_t size);

#endif
