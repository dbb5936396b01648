/* The man page and the shells' completions, printed from a tool's tables. */
#ifndef CLI_COMMON_MANUAL_H
#define CLI_COMMON_MANUAL_H

#include "common/cli.h"

/* Obeys --man and --completions=SHELL, and gives false for any other word. */
bool manual_print(struct cli *cli, const char *word);

#endif
