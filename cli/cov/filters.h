/* llvm-cov's options that keep some functions, and its -Xdemangler. */
#ifndef CLI_COV_FILTERS_H
#define CLI_COV_FILTERS_H

#include "common/options.h"

void filters_declare(struct options *options);
/* Reads the lists and compiles the expressions. Gives whether any function may be left out. */
bool filters_prepare(void);
/* Filters by the mangled names, and then demangles if the output has names. */
void filters_apply(struct cli *cli, pk_coverage *coverage, bool prints_names);

#endif
