#include "common/overwrite.h"

#include <string.h>

static bool names_a_file(const char *path)
{
    return path && *path && strcmp(path, "-") != 0;
}

void cli_refuse_overwrite(const char *output, const char *const *inputs, size_t count)
{
    for (size_t i = 0; names_a_file(output) && i < count; i++)
        if (names_a_file(inputs[i]) && cli_is_same_file(inputs[i], output))
            cli_fail("%s: the output would replace %s, which this command needs; name another file",
                     output, inputs[i]);
}
