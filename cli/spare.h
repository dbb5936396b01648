/* Keeping an output from replacing a file that the same command reads. */
#ifndef CLI_SPARE_H
#define CLI_SPARE_H

#include "cli.h"

/* Exits if the output is one of the inputs. Any path may be NULL or "-". */
void cli_spare(const char *output, const char *const *inputs, size_t count);

#define CLI_SPARE(output, ...)                                                                     \
    cli_spare(output, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

#endif
