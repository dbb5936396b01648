/* Files of "OLD NEW" pairs, in each encoding, and a merge that renames by them. */
#include "support.h"

static const char samples[] = "main:3:1\n 1: 1 g:1\n 2: g:2\n  1: 2\ng:1:1\n 1: 1\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pk_name_map *map;
    if (!size || !succeeds(pk_name_map_new(&map)))
        return 0;
    pk_input input = {.data = samples, .size = sizeof samples - 1};
    pk_sample_read_options options = PK_OPTIONS(pk_sample_read_options, .renames = map);
    pk_sample_profile *profile = NULL;
    if (succeeds(pk_name_map_read(map, &(pk_input){.data = data, .size = size})))
        succeeds(pk_sample_merge(&(pk_env){.threads = 1}, &input, 1, &options, &profile));
    pk_sample_free(profile);
    pk_name_map_free(map);
    return 0;
}
