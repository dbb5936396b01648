/* Keeping an output from replacing a file that the same command reads. */
#ifndef CLI_COMMON_OVERWRITE_H
#define CLI_COMMON_OVERWRITE_H

#include "common/cli.h"

/* Exits if the output is one of the inputs. Any path may be NULL or "-". */
void cli_refuse_overwrite(const char *output, const char *const *inputs, size_t count);

#define CLI_REFUSE_OVERWRITE(output, ...)                                                          \
    cli_refuse_overwrite(output, (const char *[]){__VA_ARGS__},                                    \
                         COUNT_OF(((const char *[]){__VA_ARGS__})))

#endif
