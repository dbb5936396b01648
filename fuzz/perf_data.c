/* perf.data files. */
#include "recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!is_perf_data((struct str){(const char *)data, size}))
        return -1;
    pk_error_free(read_recording(&(pk_input){.data = data, .size = size}));
    return 0;
}
