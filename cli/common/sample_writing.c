#include "common/sample_writing.h"

#include <string.h>

uint32_t gcov_version_of(const char *text, pk_sample_format format)
{
    if (!text)
        return 0;
    if (format != PK_SAMPLE_GCC)
        cli_fail("--gcov-version chooses among GCC's formats, but the output is not for GCC");
    /* The last two are how AutoFDO's --gcov_version spells it. */
    static const char *const legacy[] = {"*704", "407*", "704", "0x3430372a", "875575082"};
    for (size_t i = 0; i < COUNT_OF(legacy); i++)
        if (strcmp(text, legacy[i]) == 0)
            return PK_GCOV_LEGACY;
    if (*text < '1' || *text > '3' || text[1])
        cli_fail("there is no gcov version '%s'; use 1, 2, 3 or '*704'", text);
    return (uint32_t)(*text - '0');
}
