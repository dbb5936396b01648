/* Remapping files, and the mangled names that they are applied to: one on each line after a "=". */
#include "support.h"
#include "symbol/mangling/rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines symbols = {.rest = {(const char *)data, size}};
    SCOPED(mangling_rules_free) struct mangling_rules rules = {0};
    pk_error_free(mangling_rules_parse(&rules, str_take_until(&symbols.rest, '=')));
    for (struct str symbol; lines_next(&symbols, &symbol);)
        mangling_key(&rules, symbol);
    return 0;
}
